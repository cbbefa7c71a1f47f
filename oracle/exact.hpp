#pragma once

#include <sraudit/oracle/format.hpp>
#include <sraudit/oracle/rule.hpp>
#include <vector>

/// Arithmetic on the values of formats, in integers. It follows IEEE 754 for zeros, infinities and NaN.
namespace sraudit {

/// The most significant bits that an operand or a destination may have.
inline constexpr int most_exact_precision = 53;

/// significand * 2^exponent. A result that needs more than `width` bits, as 1/3 does, has its last bit set in place
/// of the rest. That leaves every comparison with a number of `width` - 3 bits or fewer right.
struct Exact {
  static constexpr int width = 125;

  Class kind = Class::finite;
  bool negative = false;
  /// Zero, or exactly `width` bits long.
  Wide significand = 0;
  int exponent = 0;

  static Exact of(bool negative, Wide significand, int exponent);
  static Exact of(const Format& format, Code code);

  bool is_finite() const { return kind == Class::finite; }
  bool is_zero() const { return is_finite() && significand == 0; }
  /// Finite and not zero.
  bool is_regular() const { return is_finite() && significand != 0; }
  /// The e with 2^e <= |this| < 2^(e+1), for a regular value.
  int binade() const { return exponent + width - 1; }
  Exact operator-() const { return {kind, !negative, significand, exponent}; }

  bool operator==(const Exact&) const = default;

  /// These two are for a finite value.
  Rational rational() const;
  double to_double() const;
};

inline constexpr Exact exact_one{Class::finite, false, Wide{1} << (Exact::width - 1), 1 - Exact::width};

/// Each addend has at most 122 significant bits, and each other operand at most 62.
Exact sum(const Exact& left, const Exact& right);
Exact product(const Exact& left, const Exact& right);
Exact quotient(const Exact& dividend, const Exact& divisor);
/// Each bit is decided by comparing a square with x.
Exact square_root(const Exact& x);

/// The magnitude, rounded by the rule to a multiple of 2^quantum.
Exact rounded(const Exact& x, int quantum, Rule rule);
/// The same, to a format. Past its largest value the result is infinite.
Exact rounded(const Exact& x, const Format& format, Rule rule);
/// The code of a finite x, rounded by the rule and held within the format's range.
Code code_near(const Exact& x, const Format& format, Rule rule = Rule::even);

/// The binade of a format's largest value.
int top_binade(const Format& format);
/// The binade of its smallest normal value, or in fixed point of its smallest.
int normal_binade(const Format& format);
/// Its infinity and NaNs of one sign: the quiet one, and those with the least and the greatest payload.
std::vector<Code> nonfinite_codes(const Format& format, bool negative);

/// A finite magnitude on a format's grid: v = position / 2^bits gaps above the rank `floor`, the last bit sticky.
struct Place {
  static constexpr int bits = 120;

  Wide floor = 0;
  Wide position = 0;

  static Place of(const Exact& x, const Format& format);
};

}  // namespace sraudit
