#include <sraudit/properties/exhaustive/input_units.hpp>

namespace sraudit {

InputUnits::InputUnits(const CastSession& session, std::uint64_t length, bool packs) : length_(length) {
  std::uint64_t room = 0;
  for (const std::size_t stretch : session.scope) {
    const Stretch& in = session.cast[stretch];
    if (in.mirror && in.negative) continue;
    const std::uint64_t size = std::max(in.size, in.mirror ? session.cast[*in.mirror].size : 0);
    if (!packs || size > room) {
      starts_.try_emplace(size_);
      size_ += (size - 1) / length + 1;
      room = length;
    }
    starts_.rbegin()->second.push_back({stretch, 0, size});
    room -= std::min(size, room);
  }
}

std::vector<InputRange> InputUnits::operator[](std::uint64_t unit) const {
  auto [start, input_ranges] = *std::prev(starts_.upper_bound(unit));
  InputRange& input_range = input_ranges.front();
  input_range.first = (unit - start) * length_;
  input_range.size = std::min(length_, input_range.size - input_range.first);
  return input_ranges;
}

}  // namespace sraudit
