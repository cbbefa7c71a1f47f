#include <sraudit/properties/dependence/reuse/schedule.hpp>

namespace sraudit {
namespace {

/// Seeds that a thread or a tile may take by adding to the call's.
std::set<std::uint64_t> strided_seeds(std::uint64_t seed, int bits) {
  // Favourite numbers and primes, then the multipliers of well-known generators and hashes.
  constexpr auto strides = std::to_array<std::uint64_t>(
      {4099,      5000,       7919,       8191,       9973,       9999,       10007,      12345,      31337,
       54321,     65521,      65535,      65537,      99991,      100003,     104729,     123456,     131071,
       999983,    1000003,    1234567,    10000019,   12345678,   15485863,   123456789,  987654321,  1000000007,
       16807,     48271,      69069,      214013,     1664525,    16777619,   19349663,   73856093,   83492791,
       747796405, 1013904223, 1103515245, 1812433253, 0x7fffffff, 0x85ebca6b, 0x9e3779b1, 0x9e3779b9, 0xc2b2ae35});
  std::set<std::uint64_t> seeds;
  for (const std::uint64_t stride : strides) seeds.insert({seed + stride, seed ^ stride});
  for (std::uint64_t stride = 10'000; stride <= 1'000'000'000; stride *= 10) seeds.insert(seed + stride);
  for (int bit = 13; bit < bits; ++bit)
    seeds.insert({seed + (std::uint64_t{1} << bit), seed ^ std::uint64_t{1} << bit});
  std::erase_if(seeds, [&](std::uint64_t one) {
    return one > low_mask(bits) || one - seed + 256 <= 2 * Schedule::seed_differences;
  });
  return seeds;
}

}  // namespace

std::uint64_t Schedule::modest_seed(int bits, Random& random) {
  constexpr std::uint64_t least = 1 << 16;
  return least + random.below((low_mask(bits) >> 3) - least);
}

Schedule Schedule::of(const Randomness& randomness, std::span<const SizedCall> sized, Scale scale, Random& random) {
  constexpr std::uint64_t step = 64;
  // Enough to see a call counter of twelve bits wrap.
  constexpr std::uint64_t many = seed_differences + 2 * step;
  const std::uint64_t longest = sized.back().length;
  const std::uint64_t hub = randomness.has_seed()
                                ? modest_seed(randomness.bits, random) / (2 * seed_differences) * (2 * seed_differences)
                                : 0;
  Schedule schedule{.period = longest - std::min<std::uint64_t>(longest / 2, 2048)};
  const auto add = [&](std::uint64_t length, std::uint64_t seed, std::uint64_t offset = 0) {
    if (length > 0) schedule.calls.push_back({std::min(length, longest), seed, offset});
  };

  // Baby steps and giant steps. The lengths differ, so that threads do not split all calls alike.
  for (std::uint64_t ahead = 1; ahead <= many; ++ahead) {
    const bool is_middling = randomness.has_seed() && (ahead < step || ahead % step == 0);
    add(is_middling ? scale.middling / 4 * (2 + random.below(4)) : scale.brief, hub + ahead);
  }
  if (randomness.has_seed()) {
    const std::set<std::uint64_t> strided = strided_seeds(hub, randomness.bits);
    for (const std::uint64_t seed : strided) add(std::max(scale.middling / 4, 4 * scale.brief), seed);
    for (const std::uint64_t factor : {2, 3, 4, 8}) {
      if (!strided.contains(factor * hub)) add(4 * scale.middling, factor * hub);
    }
  }
  for (std::size_t i = 0; i < sized.size(); ++i)
    schedule.calls.push_back({sized[i].length, hub - (sized.size() - 1 - i), 0, sized[i].is_exact, true});
  if (!randomness.has_offset) return schedule;

  // The start of the longest call is the baby steps here: whatever the period, a giant step past it lands there.
  constexpr std::uint64_t enough = std::uint64_t{1} << 32;
  const std::uint64_t length = std::min(std::max(scale.middling / 4, 4 * scale.brief), longest / 8);
  std::uint64_t offset = longest + length;
  for (std::uint64_t count = 0; count < scale.most_offsets && schedule.period < enough;
       ++count, offset += longest / 4 - length)
    add(length, hub, offset), schedule.period = offset;
  // 2^48 draws take a GPU minutes, so a stream need not be longer.
  for (std::uint64_t power = std::bit_ceil(offset); power < std::uint64_t{1} << 48; power *= 2) add(length, hub, power);
  return schedule;
}

}  // namespace sraudit
