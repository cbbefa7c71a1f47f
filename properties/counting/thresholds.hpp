#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// A draw for each lane that stays the same from call to call: its word, or its place behind one seed.
struct FixedDraws {
  std::size_t lanes = 0;
  std::vector<std::uint64_t> words;
  std::uint64_t seed = 0;
};

/// Whether each lane goes up at its own position, which must be inside the gap.
std::vector<bool> goes_up(Prober& prober, const Gap& gap, const FixedDraws& draws,
                          std::span<const std::uint64_t> positions);

/// Each lane's profile: the first position, from 1 to the gap's size, at which it goes up. All lanes are bisected at
/// once, in as many calls as the size has bits.
std::vector<std::uint64_t> recover_thresholds(Prober& prober, const Gap& gap, const FixedDraws& draws);

}  // namespace sraudit
