#include <sraudit/properties/capture/rows/row.hpp>

#include <new>

namespace sraudit {

double chance_of(const Reference& reference, const Stretch& in, Position at) {
  if (reference.rule || at.dropped > 1000) return to_double(reference.probability(in.negative, at));
  return static_cast<double>(at.remainder) * std::bit_cast<double>(static_cast<std::uint64_t>(1023 - at.dropped) << 52);
}

Locator::Locator(const Cast& cast) : cast_(&cast), last_(cast.probe(0, 0)) {
  std::vector<std::pair<Code, std::uint32_t>> sorted;
  for (const Stretch& in : cast.stretches())
    sorted.emplace_back(std::min(in.first, in.code(in.size - 1)), static_cast<std::uint32_t>(sorted.size()));
  std::ranges::sort(sorted);
  for (const auto& [lowest, stretch] : sorted) lowest_.push_back(lowest), stretches_.push_back(stretch);
  shift_ = std::max(0, static_cast<int>(std::bit_width(lowest_.back())) - 12);
  for (Code top = 0, place = 0; top <= lowest_.back() >> shift_; ++top) {
    while (place + 1 < lowest_.size() && lowest_[place + 1] <= top << shift_) ++place;
    starts_.push_back(static_cast<std::uint32_t>(place));
  }
}

void Locator::find(Code x) {
  std::size_t place = starts_[std::min<Code>(x >> shift_, starts_.size() - 1)];
  while (place + 1 < lowest_.size() && lowest_[place + 1] <= x) ++place;
  const Stretch& in = (*cast_)[stretches_[place]];
  // Built in place, since copying what has only just been stored stalls the processor.
  new (&last_)
      Probe(in.step == 1 ? cast_->probe(stretches_[place], x - in.first) : cast_->probe_in(stretches_[place], x));
}

}  // namespace sraudit
