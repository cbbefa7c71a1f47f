#include <sraudit/oracle/bias.hpp>

#include <gtest/gtest.h>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit {
namespace {

TEST(Bias, FastRuleIsBiasedOnlyByFinitePrecisionInputs) {
  EXPECT_EQ(mean_bias({Rule::fast, 3}, real_inputs), 0);
  EXPECT_EQ(mean_bias({Rule::fast, 3}, dropping_bits(5)), Rational(1, 64));
}

TEST(Bias, FastestRuleHasBothCauses) {
  const BiasCauses causes = bias_causes({Rule::fastest, 3}, dropping_bits(5));
  EXPECT_EQ(causes.limited_random_bits, Rational(-1, 16));
  EXPECT_EQ(causes.limited_precision_inputs, Rational(1, 64));
}

TEST(Bias, ClosedFormsMatchEnumerationForEveryNAndDUpTo12) {
  for (const Rule rule : all_rules) {
    for (int bits = 1; bits <= 12; ++bits) {
      for (int dropped = 0; dropped <= 12; ++dropped) {
        std::int64_t sum = 0;
        std::int64_t worst = 0;
        for (std::int64_t remainder = 0; remainder < 1 << dropped; ++remainder) {
          const std::int64_t error = (up_count(rule, bits, remainder, dropped) << dropped) - (remainder << bits);
          sum += error;
          worst = std::max(worst, std::abs(error));
        }
        const FiniteRule finite{rule, bits};
        SCOPED_TRACE(finite.name() + " dropping " + std::to_string(dropped));
        EXPECT_EQ(mean_bias(finite, dropping_bits(dropped)), Rational::dyadic(sum, -bits - 2 * dropped));
        EXPECT_EQ(worst_bias(finite, dropping_bits(dropped)), Rational::dyadic(worst, -bits - dropped));
      }
    }
  }
}

TEST(Bias, WorstOverUnevenInputsMatchesEnumeration) {
  const Format source = parse_format("e4m3");
  const Neighbors next_to_zero = *gap_at(parse_format("int8"), 0);
  EXPECT_FALSE(inputs_in(next_to_zero, source));
  for (const Rule rule : all_rules) {
    for (int bits = 1; bits <= 10; ++bits) {
      const FiniteRule finite{rule, bits};
      Rational worst;
      for (Rank rank = 0; source.magnitude(rank) < 1; ++rank) {
        worst = std::max(worst, (finite.probability(source.magnitude(rank)) - source.magnitude(rank)).abs());
      }
      EXPECT_EQ(worst_bias(finite, next_to_zero, source), worst) << finite.name();
    }
  }
}

TEST(Bias, CountsTheBitsThatASourceDrops) {
  EXPECT_EQ(inputs_in(*gap_at(parse_format("e5m2"), -5), parse_format("bfloat16"))->dropped, 5);
  EXPECT_EQ(inputs_in(*gap_at(parse_format("bfloat16"), 0), parse_format("binary32"))->dropped, 16);
  EXPECT_EQ(inputs_in(*gap_at(parse_format("binary32"), 5), parse_format("e5m2"))->dropped, 0);
}

}  // namespace
}  // namespace sraudit
