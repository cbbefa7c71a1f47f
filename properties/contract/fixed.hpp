#pragma once

#include <algorithm>
#include <sraudit/oracle/format.hpp>
#include <sraudit/oracle/rule.hpp>

namespace sraudit {

/// A probability, or an error in one, in units of 2^-120. Counts of words are exact in it. A finer position keeps a
/// sticky last bit, which leaves every comparison with a count or a tolerance right.
using Fixed = SignedWide;

inline constexpr int fixed_bits = 120;
inline constexpr Fixed certain = Fixed{1} << fixed_bits;

/// count / 2^bits.
constexpr Fixed fixed_share(Wide count, int bits) { return static_cast<Fixed>(count << (fixed_bits - bits)); }

constexpr Fixed to_fixed(Position at) { return static_cast<Fixed>(FiniteRule{Rule::sticky, fixed_bits}.count(at)); }

constexpr Fixed magnitude(Fixed value) { return value < 0 ? -value : value; }

constexpr double to_double(Fixed value) { return static_cast<double>(value) * 0x1p-120; }

constexpr Fixed to_fixed(double value) { return static_cast<Fixed>(value * 0x1p120); }

inline Rational to_rational(Fixed value) { return Rational::dyadic(value, -fixed_bits); }

/// The least Fixed that is not below the value.
inline Fixed to_fixed(const Rational& value) { return -(-value).scaled(fixed_bits).floor(); }

}  // namespace sraudit
