#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// The inputs of one gap, by source rank. Position 0 is its lower end, and position `size` its upper end.
struct Gap {
  bool negative = false;
  Rank first_rank = 0;
  std::uint64_t size = 0;
  /// Any inexact input of the gap: all have its results.
  Probe sample;

  /// A gap that the stretch fills.
  static Gap in(const Cast& cast, std::size_t stretch);
  /// The gap next to zero, where inputs lie closest. Empty if the session has no input there.
  static std::optional<Gap> next_to_zero(const Session& session, bool negative);
};

/// A draw for each lane that stays the same from call to call: its word, or its place behind one seed.
struct FixedDraws {
  std::size_t lanes = 0;
  std::vector<std::uint64_t> words;
  std::uint64_t seed = 0;
};

/// Whether each lane goes up at its own position, which must be inside the gap.
std::vector<bool> goes_up(Session& session, const Gap& gap, const FixedDraws& draws,
                          std::span<const std::uint64_t> positions);

/// Each lane's profile: the first position, from 1 to the gap's size, at which it goes up. All lanes are bisected at
/// once, in as many calls as the size has bits.
std::vector<std::uint64_t> recover_thresholds(Session& session, const Gap& gap, const FixedDraws& draws);

}  // namespace sraudit
