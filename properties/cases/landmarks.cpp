#include <sraudit/properties/cases/landmarks.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sraudit {
namespace {

std::vector<std::uint64_t> tidy(std::vector<std::uint64_t> indices, std::uint64_t size) {
  std::erase_if(indices, [&](std::uint64_t index) { return index >= size; });
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

/// The number of inputs in the stretch's first gap.
std::uint64_t gap_size(const Stretch& in) {
  return in.gap_of(in.size - 1) == 0 ? in.size : (std::uint64_t{1} << in.dropped) - in.offset;
}

std::uint64_t gap_count(const Stretch& in) { return in.in_range() ? in.gap_of(in.size - 1) + 1 : 1; }

/// The gap to take next: the first, the last, then all in turn if they are few, or else random ones.
std::uint64_t pick_gap(const Stretch& in, std::uint64_t turn, std::uint64_t turns, Random& random) {
  if (turn < 2) return turn * (gap_count(in) - 1);
  return gap_count(in) <= turns ? (turn - 1) % gap_count(in) : random.below(gap_count(in));
}

}  // namespace

std::vector<std::uint64_t> landmarks(const Stretch& in, std::uint64_t count, Random& random) {
  std::vector<std::uint64_t> indices;
  if (in.size <= count) {
    indices.resize(in.size);
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }
  const std::uint64_t last = in.size - 1;
  indices = {0, last, 1, in.size / 2};
  const std::uint64_t width = in.in_range() ? gap_size(in) : in.size;
  const std::uint64_t turns = std::min(gap_count(in), std::max<std::uint64_t>(count / 8, 2));
  for (std::uint64_t turn = 0; turn < turns; ++turn) {
    const std::uint64_t start = pick_gap(in, turn, turns, random) * width;
    indices.insert(indices.end(), {start, start + 1, start + width / 2, start + width - 1});
  }
  // With few to spend, each stretch takes its bit patterns from a different place on.
  const auto places = static_cast<std::uint64_t>(std::bit_width(last));
  const std::uint64_t first_place = random.below(places);
  for (std::uint64_t turn = 0; turn < places && indices.size() < count * 7 / 8; ++turn) {
    const std::uint64_t bit = std::uint64_t{1} << (first_place + turn) % places;
    indices.insert(indices.end(), {bit, bit - 1, last - bit, in.size - bit});
  }
  while (indices.size() < count) {
    const std::uint64_t index = random.below(in.size);
    indices.push_back(indices.size() % 2 == 0 ? index : index & ~low_mask(static_cast<int>(random.below(places))));
  }
  indices.resize(count);
  return tidy(std::move(indices), in.size);
}

std::vector<std::uint64_t> exact_inputs(const Stretch& in, std::uint64_t count, Random& random) {
  if (!in.in_range() || in.offset != 0) return {};
  std::vector<std::uint64_t> indices;
  for (std::uint64_t turn = 0; turn < std::min(count, gap_count(in)); ++turn) {
    indices.push_back(pick_gap(in, turn, count, random) * gap_size(in));
  }
  return tidy(std::move(indices), in.size);
}

std::vector<std::uint64_t> telling_inputs(const Stretch& in) {
  const std::uint64_t width = gap_size(in);
  std::vector<std::uint64_t> indices{0, width - 1, width / 3, width - width / 6};
  for (std::uint64_t bit = 1; bit != 0 && bit < width; bit <<= 1) {
    for (const std::uint64_t index : {bit, bit - 1, 3 * bit}) indices.push_back(index < width ? index : 0);
  }
  // The second gap has the other parity, and the last one carries into the next binade.
  for (const std::uint64_t start : {width, (gap_count(in) - 1) * width}) {
    indices.insert(indices.end(), {start + 1, start + width / 2, start + width - 1});
  }
  std::erase_if(indices, [&](std::uint64_t index) { return in.position(index).remainder == 0; });
  return tidy(std::move(indices), in.size);
}

std::uint64_t input_near(const Stretch& in, double v, std::uint64_t gap) {
  const std::uint64_t width = gap_size(in);
  const double wanted = std::round(std::ldexp(v, in.dropped)) - static_cast<double>(in.offset);
  const std::uint64_t least = in.offset == 0 ? 1 : 0;
  const std::uint64_t within =
      wanted >= static_cast<double>(width) ? width - 1 : static_cast<std::uint64_t>(std::max(wanted, 0.0));
  const std::uint64_t index = gap * width + std::max(within, least);
  return index < in.size ? index : std::max(within, least);
}

double position_of(const Stretch& in, std::uint64_t index) { return to_double(to_fixed(in.position(index))); }

}  // namespace sraudit
