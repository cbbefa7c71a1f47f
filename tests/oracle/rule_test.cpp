#include <sraudit/oracle/rule.hpp>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/neighbors.hpp>

namespace sraudit {
namespace {

template <class T>
T any_below(T bound) {
  return *rc::gen::resize(100, rc::gen::inRange<T>(0, bound));
}

FiniteRule any_rule(int most_bits) { return {*rc::gen::elementOf(all_rules), 1 + any_below(most_bits)}; }

Format any_format() { return named_formats()[any_below(named_formats().size())].format; }

/// k as each rule is defined, in rationals.
SignedWide defined_count(FiniteRule rule, const Rational& v) {
  const Rational scaled = v.scaled(rule.bits);
  const SignedWide down = scaled.floor();
  const SignedWide up = -(-scaled).floor();
  const SignedWide ties_up = (scaled + Rational(1, 2)).floor();
  const SignedWide ties_down = -(Rational(1, 2) - scaled).floor();
  const std::array by_rule{down,
                           ties_up,
                           ties_up % 2 == 0 ? ties_up : ties_down,
                           ties_up % 2 == 1 ? ties_up : ties_down,
                           up,
                           ties_down,
                           down % 2 == 1 ? down : up};
  return by_rule.at(static_cast<std::size_t>(rule.rule));
}

RC_GTEST_PROP(Rule, IntegerAndRationalPathsFollowTheDefinition, ()) {
  const FiniteRule rule = any_rule(64);
  const int dropped = any_below(200);
  // Trailing zeros make ties common.
  const auto remainder = *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()) << any_below(64);
  const Position at{remainder & low_mask(dropped), dropped};
  const auto expected = static_cast<Wide>(defined_count(rule, at.exact()));
  RC_ASSERT((rule.count(at) == expected && rule.count(at.exact()) == expected));
  RC_ASSERT((rule.bits == 64 || up_count(rule.rule, rule.bits, at.remainder, dropped) == expected));
}

RC_GTEST_PROP(Oracle, IntegerLocationAgreesWithRationalNeighbors, ()) {
  const Format from = any_format();
  const Format to = any_format();
  const Rank rank = 1 + any_below(from.largest_rank());
  const Rational x = from.magnitude(rank);
  const Location at = to.locate(from.dyadic(rank));
  const auto around = neighbors(to, x);
  RC_ASSERT(around.has_value() == (x <= to.largest() && x >= to.lowest()));
  if (!around) return;
  RC_ASSERT(to.magnitude(static_cast<Rank>(at.floor)) == around->a);
  RC_ASSERT(at.position.exact() == probability(*around, x));
}

RC_GTEST_PROP(Oracle, IdealRoundingHasMeanXAndTheStatedVariance, (std::int16_t numerator)) {
  const Rational x(numerator, 777);
  const Neighbors around = *neighbors(parse_format("e4m3"), x);
  const auto& [a, b] = around;
  const Rational p = probability(around, x);
  RC_ASSERT(a * (1 - p) + b * p == x);
  RC_ASSERT((a - x) * (a - x) * (1 - p) + (b - x) * (b - x) * p == variance(around, x));
}

RC_GTEST_PROP(Oracle, ProbabilityCountsTheRandomIntegersThatGiveB, (std::int16_t numerator, bool on_signed_values)) {
  FiniteRule rule = any_rule(5);
  rule.on_signed_values = on_signed_values;
  const Rational x(numerator, 128);
  const Neighbors around = *neighbors(parse_format("e5m2"), x);
  int gives_b = 0;
  for (std::uint64_t r = 0; r <= low_mask(rule.bits); ++r) gives_b += round(around, x, rule, r) != around.a ? 1 : 0;
  RC_ASSERT(probability(around, x, rule) == Rational::dyadic(gives_b, -rule.bits));
  RC_ASSERT(probability(around, x, rule) == probability(around, x, rule.on_magnitudes(x < 0)));
}

TEST(Oracle, HasNoNeighborsOutsideTheRange) {
  EXPECT_FALSE(neighbors(parse_format("e4m3"), 449));
  EXPECT_FALSE(neighbors(parse_format("uint8"), Rational(-1, 2)));
  EXPECT_FALSE(neighbors(parse_format("e8m0"), 0));
  EXPECT_EQ(neighbors(parse_format("int8"), Rational(-255, 2))->a, -128);
}

TEST(Rule, IsReadByAnyOfItsNames) {
  EXPECT_EQ(parse_finite_rule("StochasticA:3"), (FiniteRule{Rule::fastest, 3}));
  EXPECT_EQ(parse_finite_rule("FAST:64:signed"), (FiniteRule{Rule::fast, 64, true}));
  for (const char* text : {"fast", "fast:0", "fast:65", "fast:3:x", "quick:3", ":3"}) {
    EXPECT_THROW(parse_finite_rule(text), InputError) << text;
  }
}

}  // namespace
}  // namespace sraudit
