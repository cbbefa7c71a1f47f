#pragma once

#include <optional>
#include <sraudit/oracle/format.hpp>
#include <sraudit/oracle/rule.hpp>

namespace sraudit {

/// The adjacent values of a format that enclose x: a <= x <= b, and a == b exactly when x is representable.
struct Neighbors {
  Rational a;
  Rational b;
};

/// Empty when x lies outside [lowest, largest]: overflow has no pair of finite neighbors.
std::optional<Neighbors> neighbors(const Format& format, const Rational& x);

/// The gap that holds x, its end nearer to zero included, so that a < b. Empty at and past the largest magnitude.
std::optional<Neighbors> gap_at(const Format& format, const Rational& x);

/// The probability that ideal SR gives b: (x - a) / (b - a), and 0 when a == b.
Rational probability(const Neighbors& around, const Rational& x);

/// The probability that a finite rule gives b.
Rational probability(const Neighbors& around, const Rational& x, FiniteRule rule);

/// The variance of ideal SR: (a - x)(x - b).
Rational variance(const Neighbors& around, const Rational& x);

/// The variance of a finite rule: p (1 - p)(b - a)^2, with p its own probability.
Rational variance(const Neighbors& around, const Rational& x, FiniteRule rule);

/// The result of a finite rule for the random integer r < 2^N.
Rational round(const Neighbors& around, const Rational& x, FiniteRule rule, std::uint64_t r);

}  // namespace sraudit
