#pragma once

#include <sraudit/oracle/neighbors.hpp>

namespace sraudit {

/// What one random integer does across a gap: inputs farther from zero than the threshold go away from zero.
struct Profile {
  Rational threshold;
  /// Whether the threshold itself goes away from zero.
  bool inclusive = true;
};

/// The profile of r < 2^N over real inputs, for a rule on magnitudes and a gap with a < b.
Profile profile(const Neighbors& gap, FiniteRule rule, std::uint64_t r);

/// The value of `source` nearest to zero that the profile sends away from zero, if it has one within the gap.
std::optional<Rational> first_input(const Neighbors& gap, const Profile& profile, const Format& source);

}  // namespace sraudit
