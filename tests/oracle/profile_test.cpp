#include <sraudit/oracle/profile.hpp>

#include <gtest/gtest.h>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit {
namespace {

TEST(Profile, PredictsEveryResultAcrossTheGap) {
  for (const int sign : {1, -1}) {
    const Neighbors gap = *gap_at(parse_format("e5m2"), 5 * sign);
    for (const Rule rule : all_rules) {
      for (std::uint64_t r = 0; r < 8; ++r) {
        const Profile step = profile(gap, {rule, 3}, r);
        for (int sixty_fourths = 1; sixty_fourths < 64; ++sixty_fourths) {
          const Rational x = (5 + Rational(sixty_fourths, 64)) * sign;
          const bool away = x.abs() > step.threshold.abs() || (x == step.threshold && step.inclusive);
          EXPECT_EQ(round(gap, x, {rule, 3}, r), (away ? 6 : 5) * sign) << rule_name(rule) << " " << r << " " << x;
        }
      }
    }
  }
}

TEST(Profile, FindsTheFirstInputThatGoesUp) {
  const Neighbors gap{5, 6};
  const Format source = parse_format("bfloat16");
  EXPECT_EQ(first_input(gap, {Rational(41, 8), true}, source), Rational(41, 8));
  EXPECT_EQ(first_input(gap, {Rational(41, 8), false}, source), Rational(165, 32));
}

TEST(Profile, TwoBitsOfEvenHaveTheMeanOfNearestWithTwoMoreBits) {
  const Format coarse = parse_format("e5m2");
  const Format fine = parse_format("float:e=5,m=4");
  for (int step = -1024; step <= 1024; ++step) {
    const Rational x(step, 128);
    Rational mean;
    for (std::uint64_t r = 0; r < 4; ++r) mean = mean + round(*neighbors(coarse, x), x, {Rule::even, 2}, r) / 4;
    const auto [a, b] = *neighbors(fine, x);
    const bool to_a = x - a < b - x || (x - a == b - x && *fine.code_of(a) % 2 == 0);
    EXPECT_EQ(mean, to_a ? a : b) << x;
  }
}

}  // namespace
}  // namespace sraudit
