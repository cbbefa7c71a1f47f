#pragma once

#include <compare>
#include <concepts>
#include <iosfwd>
#include <memory>
#include <sraudit/oracle/wide.hpp>
#include <string>
#include <string_view>

namespace sraudit {

/// An exact, immutable rational number. It keeps Boost.Multiprecision out of every file but one.
class Rational {
 public:
  Rational() : Rational(0) {}
  template <std::integral Int>
  Rational(Int value) : Rational(dyadic(static_cast<SignedWide>(value), 0)) {}
  Rational(std::int64_t numerator, std::int64_t denominator) : Rational(Rational(numerator) / denominator) {}

  /// significand * 2^exponent.
  static Rational dyadic(SignedWide significand, int exponent);
  static Rational power_of_two(int exponent) { return dyadic(1, exponent); }

  /// Reads 5.25, 1e-6, 1/3, 0x1.5p2 or 2^-16 exactly. Throws InputError on anything else.
  static Rational parse(std::string_view text);

  friend Rational operator+(const Rational& left, const Rational& right);
  friend Rational operator-(const Rational& left, const Rational& right);
  friend Rational operator*(const Rational& left, const Rational& right);
  /// Throws std::overflow_error when right is zero.
  friend Rational operator/(const Rational& left, const Rational& right);
  friend std::strong_ordering operator<=>(const Rational& left, const Rational& right);
  friend bool operator==(const Rational& left, const Rational& right) { return (left <=> right) == 0; }
  friend std::ostream& operator<<(std::ostream& out, const Rational& value);
  Rational operator-() const { return Rational() - *this; }

  Rational abs() const { return *this < 0 ? -*this : *this; }
  /// this * 2^exponent.
  Rational scaled(int exponent) const { return *this * power_of_two(exponent); }
  /// The greatest integer not above this, which must lie within +-2^126.
  SignedWide floor() const;
  /// The e with 2^e <= |this| < 2^(e+1). This must not be zero.
  int floor_log2() const;
  double to_double() const;

  /// In lowest terms: "21/4", "-3", "0".
  std::string fraction() const;
  /// Exact and short: "5.25" where a short decimal exists, else "0x1.8p-70" where the value is dyadic, else "1/3".
  std::string text() const;

 private:
  struct Value;
  explicit Rational(Value value);
  std::shared_ptr<const Value> value_;
};

}  // namespace sraudit
