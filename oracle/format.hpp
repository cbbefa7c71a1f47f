#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <sraudit/oracle/rational.hpp>
#include <sraudit/oracle/wide.hpp>
#include <string>

namespace sraudit {

/// A format's bit pattern, in the low end of the integer.
using Code = std::uint64_t;

/// The place of a magnitude among a format's magnitudes: 0 for zero, 1 for the smallest, and so on up.
using Rank = std::uint64_t;

enum class Class { finite, infinite, nan, invalid };

/// What a code stands for. The rank has a meaning only when the class is finite.
struct Decoded {
  Class kind = Class::finite;
  bool negative = false;
  Rank rank = 0;
};

/// significand * 2^exponent.
struct Dyadic {
  std::uint64_t significand = 0;
  int exponent = 0;
};

/// How far a magnitude lies across its gap: v = remainder / 2^dropped, with 0 <= v < 1.
struct Position {
  std::uint64_t remainder = 0;
  int dropped = 0;

  Rational exact() const { return Rational::dyadic(remainder, -dropped); }
};

/// A magnitude on a format's grid, which is taken to go on past the largest value.
struct Location {
  /// The rank of the grid point at or below the magnitude.
  Wide floor = 0;
  Position position;
};

enum class Sign { none, magnitude, twos_complement };

/// Where a format keeps NaN: nowhere, in the top exponent, in the top magnitude alone, or in place of minus zero.
enum class Nan { none, ieee, all_ones, negative_zero };

/// A binary floating-point or fixed-point format. Fixed point is a format whose every value is subnormal.
struct Format {
  static constexpr int fixed_point = 64;

  std::string name;
  int bits = 0;
  /// The stored bits of the significand, or `fixed_point`.
  int fraction_bits = 0;
  /// The smallest positive value is 2^quantum.
  int quantum = 0;
  Sign sign = Sign::magnitude;
  Nan nan = Nan::none;
  bool has_infinity = false;
  bool has_zero = true;
  /// Zero bits kept below the code, as tf32 has.
  int padding = 0;
  /// In two's complement: the most negative code is not used, as in most quantisers.
  bool symmetric = false;

  bool is_fixed() const { return fraction_bits == fixed_point; }
  bool is_signed() const { return sign != Sign::none; }
  bool has_nan() const { return nan != Nan::none; }
  bool has_negative_zero() const { return sign == Sign::magnitude && nan != Nan::negative_zero; }
  int magnitude_bits() const { return is_signed() ? bits - 1 : bits; }
  int precision() const { return is_fixed() ? magnitude_bits() : fraction_bits + 1; }
  /// The size of the integer that carries a code: 1, 2, 4 or 8.
  int bytes() const { return static_cast<int>(std::bit_ceil(static_cast<unsigned>(bits + padding + 7) / 8)); }

  /// The rank of the largest finite magnitude of that sign.
  Rank largest_rank(bool negative = false) const;
  /// The rank from which values count as normal: 1 where there are no subnormals, as in fixed point.
  Rank first_normal_rank() const { return is_fixed() ? 1 : Rank{1} << fraction_bits; }
  Rational largest() const { return magnitude(largest_rank()); }
  Rational lowest() const;

  Decoded decode(Code code) const;
  /// The format must have that finite value. A zero keeps its sign where it can.
  Code encode(bool negative, Rank rank) const;
  /// The format must have infinities.
  Code infinity(bool negative) const;
  /// The format must have a NaN.
  Code quiet_nan(bool negative = false) const;

  Dyadic dyadic(Rank rank) const;
  Rational magnitude(Rank rank) const;
  /// Empty unless the code is finite.
  std::optional<Rational> value(Code code) const;
  /// Empty unless x is a value of the format.
  std::optional<Code> code_of(const Rational& x) const;

  /// In the binade [2^binade, 2^(binade+1)), grid points lie 2^gap_exponent apart.
  int gap_exponent(int binade) const;
  Location locate(Dyadic magnitude) const;
  /// The rank of the greatest grid point at or below a magnitude.
  Wide floor_rank(const Rational& magnitude) const;

  /// "0x40a3": as many digits as the carrying integer has.
  std::string hex(Code code) const;
  /// "5.09375", "-0", "inf", "nan".
  std::string describe(Code code) const;

  bool operator==(const Format&) const = default;
};

}  // namespace sraudit
