#include <sraudit/oracle/neighbors.hpp>

namespace sraudit {
namespace {

/// Whether the rule's "up" leads to a, as it does for a rule on magnitudes below zero.
bool goes_up_to_a(const Rational& x, FiniteRule rule) { return x < 0 && !rule.on_signed_values; }

/// k: how many random integers go up, in the rule's own direction.
Wide count(const Neighbors& around, const Rational& x, FiniteRule rule) {
  const Rational from_a = probability(around, x);
  return rule.count(goes_up_to_a(x, rule) ? 1 - from_a : from_a);
}

}  // namespace

std::optional<Neighbors> gap_at(const Format& format, const Rational& x) {
  const Wide rank = format.floor_rank(x.abs());
  if (rank >= format.largest_rank(x < 0) || (rank == 0 && !format.has_zero)) return std::nullopt;
  const Rational inner = format.magnitude(static_cast<Rank>(rank));
  const Rational outer = format.magnitude(static_cast<Rank>(rank) + 1);
  return x < 0 ? Neighbors{-outer, -inner} : Neighbors{inner, outer};
}

std::optional<Neighbors> neighbors(const Format& format, const Rational& x) {
  return format.code_of(x) ? Neighbors{x, x} : gap_at(format, x);
}

Rational probability(const Neighbors& around, const Rational& x) {
  return around.a == around.b ? 0 : (x - around.a) / (around.b - around.a);
}

Rational probability(const Neighbors& around, const Rational& x, FiniteRule rule) {
  const Rational up = Rational::dyadic(static_cast<SignedWide>(count(around, x, rule)), -rule.bits);
  return goes_up_to_a(x, rule) ? 1 - up : up;
}

Rational variance(const Neighbors& around, const Rational& x) { return (around.a - x) * (x - around.b); }

Rational variance(const Neighbors& around, const Rational& x, FiniteRule rule) {
  const Rational p = probability(around, x, rule);
  return p * (1 - p) * (around.b - around.a) * (around.b - around.a);
}

Rational round(const Neighbors& around, const Rational& x, FiniteRule rule, std::uint64_t r) {
  const bool up = (count(around, x, rule) + r) >> rule.bits != 0;
  return up == goes_up_to_a(x, rule) ? around.a : around.b;
}

}  // namespace sraudit
