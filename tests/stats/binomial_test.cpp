#include <sraudit/stats/binomial.hpp>

#include <gtest/gtest.h>
#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <stdexcept>

namespace sraudit::stats {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::uint64_t huge = std::uint64_t{1} << 40;

double log_of(const Integer& x) {
  const unsigned shift = std::max(static_cast<unsigned>(msb(x)), 60U) - 60;
  return std::log(static_cast<double>(x >> shift)) + shift * std::numbers::ln2;
}

/// P(event(X)) for X ~ Binomial(n, p), term by term.
template <class Event>
double probability_of(std::uint64_t n, double p, Event event) {
  const auto log_factorial = [](std::uint64_t m) { return std::lgamma(static_cast<double>(m) + 1); };
  double sum = 0;
  for (std::uint64_t k = 0; k <= n; ++k) {
    const double mass = std::exp(log_factorial(n) - log_factorial(k) - log_factorial(n - k) +
                                 static_cast<double>(k) * std::log(p) + static_cast<double>(n - k) * std::log1p(-p));
    if (mass > 1e-20 && event(k)) sum += mass;
  }
  return sum;
}

TEST(BinomialTail, MatchesExactIntegerSumsEvenBelowTheSmallestDouble) {
  for (const unsigned n : {1U, 2U, 17U, 400U}) {
    for (const unsigned up : {1U, 300U, 512U, 1023U}) {
      const Integer total = pow(Integer(1024), n);
      Integer term = pow(Integer(1024 - up), n);
      Integer below = 0;
      for (unsigned k = 0; k <= n; ++k) {
        EXPECT_NEAR(log_upper_tail(k, n, up / 1024.0), log_of(total - below) - log_of(total), 1e-11);
        below += term;
        EXPECT_NEAR(log_lower_tail(k, n, up / 1024.0), log_of(below) - log_of(total), 1e-11);
        term = term * (n - k) * up / ((k + 1) * (1024 - up));
      }
    }
  }
}

// The references are the incomplete beta integral in 50-digit arithmetic (mpmath).
TEST(BinomialTail, MatchesHighPrecisionValuesAtExtremeArguments) {
  EXPECT_NEAR(log_upper_tail(3, huge, 0x1p-60), -43.380591018083222, 1e-10);
  EXPECT_NEAR(log_upper_tail(huge / 2 + 1, huge, 0.5), -0.69314794148224791, 1e-10);
  EXPECT_NEAR(log_lower_tail(huge / 2 + 1, huge, 0.5), -0.69314489779651153, 1e-10);
  EXPECT_NEAR(log_upper_tail(huge / 2 + (1 << 22), huge, 0.5), -35.013429415085042, 1e-10);
  EXPECT_NEAR(log_upper_tail(huge / 2 + (1 << 26), huge, 0.5), -8197.7709280902598, 1e-9);
  EXPECT_NEAR(log_upper_tail(60000, 65536, 0.25), -65798.851416976065, 1e-9);
  EXPECT_NEAR(log_lower_tail(huge - 5, huge, 1 - 0x1p-40), -5.6103339829028682, 1e-10);
}

TEST(BinomialTail, IsMinusInfinityOnlyForTheImpossible) {
  EXPECT_EQ(log_upper_tail(1, 10, 0), -infinity);
  EXPECT_EQ(log_lower_tail(9, 10, 1), -infinity);
  EXPECT_EQ(log_lower_tail(0, 10, 0), 0);
  EXPECT_EQ(log_upper_tail(10, 10, 1), 0);
  EXPECT_EQ(log_upper_tail(0, 0, 0.5), 0);
  EXPECT_TRUE(std::isfinite(log_upper_tail(huge, huge, std::numeric_limits<double>::denorm_min())));
}

TEST(BinomialTest, DoublesTheTailAtTheNearerEndOfTheClampedInterval) {
  EXPECT_NEAR(log_p_outside(10, 10, {-1, 0.5}), -9 * std::numbers::ln2, 1e-12);
  EXPECT_NEAR(log_p_outside(0, 10, {0.5, 2}), -9 * std::numbers::ln2, 1e-12);
  EXPECT_EQ(log_p_outside(5, 10, {0.4, 0.6}), 0);
}

TEST(BinomialTest, RejectsAnAllowedProbabilityNoMoreOftenThanItsLevel) {
  for (const std::uint64_t n : {5, 100, 70000}) {
    for (const double p : {0.001, 0.3, 0.5, 0.99}) {
      for (const double alpha : {0.05, 1e-6}) {
        EXPECT_LE(probability_of(n, p, [&](auto k) { return log_p_outside(k, n, {p, p}) <= std::log(alpha); }), alpha);
      }
    }
  }
}

TEST(ClopperPearson, MissesNoMoreOftenThanHalfItsLevelOnEachSide) {
  for (const std::uint64_t n : {3, 150}) {
    for (const double p : {0.002, 0.1, 0.5, 0.93}) {
      EXPECT_LE(probability_of(n, p, [&](auto k) { return clopper_pearson(k, n, std::log(0.05)).low > p; }), 0.025);
      EXPECT_LE(probability_of(n, p, [&](auto k) { return clopper_pearson(k, n, std::log(0.05)).high < p; }), 0.025);
    }
  }
}

TEST(ClopperPearson, HasClosedFormsAtTheEnds) {
  const double log_half_alpha = -200 - std::numbers::ln2;
  EXPECT_EQ(clopper_pearson(0, 0, -200).low, 0);
  EXPECT_EQ(clopper_pearson(0, 0, -200).high, 1);
  EXPECT_NEAR(clopper_pearson(0, huge, -200).high / -std::expm1(log_half_alpha / 0x1p40), 1, 1e-12);
  EXPECT_NEAR(clopper_pearson(1, huge, -200).low / (std::exp(log_half_alpha) / 0x1p40), 1, 1e-12);
  EXPECT_NEAR(clopper_pearson(7, 7, -200).low / std::exp(log_half_alpha / 7), 1, 1e-12);
  EXPECT_EQ(clopper_pearson(1, 2, -1e6).low, 0);
}

TEST(ClopperPearson, EndsWhereTheTestStartsToReject) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 500; ++i) {
    const std::uint64_t n = 2 + (random() >> (24 + random() % 40));
    const std::uint64_t k = 1 + (random() % (n - 1) >> random() % 30);
    const double log_alpha = -1 - static_cast<double>(random() % 200);
    SCOPED_TRACE(testing::Message() << k << " of " << n << " at " << log_alpha);
    const auto [low, high] = clopper_pearson(k, n, log_alpha);
    EXPECT_LE(log_p_outside(k, n, {0, low}), log_alpha + 1e-9);
    EXPECT_LE(log_p_outside(k, n, {high, 1}), log_alpha + 1e-9);
    EXPECT_GT(log_p_outside(k, n, {0, low * (1 + 1e-11)}), log_alpha);
    EXPECT_GT(log_p_outside(k, n, {high * (1 - 1e-11), 1}), log_alpha);
  }
}

TEST(BinomialSurprise, IsTheChernoffExponentAtTheNearestAllowedProbability) {
  EXPECT_EQ(surprise(0, 0, {0.5, 0.5}), 0);
  EXPECT_EQ(surprise(30, 100, {0.2, 0.4}), 0);
  EXPECT_EQ(surprise(1, 100, {0, 0}), infinity);
  EXPECT_EQ(surprise(99, 100, {1, 1}), infinity);
  EXPECT_NEAR(surprise(0, 100, {0.5, 0.7}), 100 * std::numbers::ln2, 1e-12);
  EXPECT_NEAR(surprise(75, 100, {0.1, 0.5}), 75 * std::log(1.5) + 25 * std::log(0.5), 1e-12);
  EXPECT_NEAR(surprise(huge / 2 + (1 << 20), huge, {0.5, 0.5}), 2, 1e-8);
}

TEST(DrawsToExpose, FollowsTheClosedFormInADeadZone) {
  for (const double v : {0x1p-4, 0x1p-12, 0x1p-50}) {
    const double draws = std::ceil(std::log(0.5e-6) / std::log1p(-v));
    EXPECT_NEAR(draws_to_expose(0, {v, 1}, std::log(1e-6)) / draws, 1, 2e-6);
    EXPECT_NEAR(draws_to_expose(1, {0, 1 - v}, std::log(1e-6)) / draws, 1, 2e-6);
  }
}

TEST(DrawsToExpose, WaitsForOneEventWhenNoneIsAllowed) {
  EXPECT_NEAR(draws_to_expose(0x1p-60, {0, 0}, -20) * 0x1p-60, std::numbers::ln2, 1e-5);
}

TEST(DrawsToExpose, IsInfiniteForAnAllowedProbability) { EXPECT_EQ(draws_to_expose(0.5, {0.5, 0.6}, -20), infinity); }

TEST(DrawsToExpose, ReachesTheNormalLimitForATinyBias) {
  const double z = 4.891638475698;  // Two-sided at 10^-6
  EXPECT_NEAR(draws_to_expose(0.5 + 0x1p-29, {0.5, 0.5}, std::log(1e-6)) / (z * z * 0x1p56), 1, 1e-5);
}

TEST(DrawsToExpose, GivesThePowerWithLittleToSpare) {
  const Interval allowed{0.24, 0.26};
  for (const double actual : {0.02, 0.2, 0.3, 0.7}) {
    const auto power_at = [&](double draws) {
      const auto n = static_cast<std::uint64_t>(draws);
      return probability_of(n, actual, [&](auto k) { return log_p_outside(k, n, allowed) <= -14; });
    };
    for (const double power : {0.5, 0.99}) {
      const double draws = draws_to_expose(actual, allowed, -14, power);
      EXPECT_GE(power_at(draws), power);
      EXPECT_LT(power_at(0.85 * draws), power);
    }
  }
}

TEST(DrawsToBound, FitsTheIntervalNinetyNineTimesInAHundred) {
  for (const double p : {0.001, 0.1, 0.5, 0.97}) {
    const auto chance_at = [&](double draws) {
      const auto n = static_cast<std::uint64_t>(draws);
      return probability_of(n, p, [&](auto k) {
        const auto [low, high] = clopper_pearson(k, n, -14);
        return low >= p - 0.05 && high <= p + 0.05;
      });
    };
    const double draws = draws_to_bound(p, 0.05, -14);
    EXPECT_GE(chance_at(draws), 0.99);
    EXPECT_LT(chance_at(0.8 * draws), 0.99);
  }
}

TEST(DrawsToBound, HandlesCertainOutcomesAndAnyEpsilon) {
  EXPECT_EQ(draws_to_bound(1, 0.01, std::log(1e-6)), std::ceil(std::log(0.5e-6) / std::log(0.99)));
  EXPECT_EQ(draws_to_bound(0.5, 0.5, -14), 0);
  EXPECT_NEAR(draws_to_bound(0.5, 0x1p-70, -14) / draws_to_bound(0.5, 0x1p-20, -14) / 0x1p100, 1, 1e-4);
}

TEST(Binomial, RefusesBadArguments) {
  EXPECT_THROW(log_upper_tail(3, 2, 0.5), std::invalid_argument);
  EXPECT_THROW(log_lower_tail(1, 2, std::nan("")), std::invalid_argument);
  EXPECT_THROW(log_p_outside(1, 2, {0.6, 0.4}), std::invalid_argument);
  EXPECT_THROW(clopper_pearson(1, 2, 0.05), std::invalid_argument);
  EXPECT_THROW(draws_to_expose(0.1, {0.5, 0.5}, -3, 1), std::invalid_argument);
  EXPECT_THROW(draws_to_bound(0.1, 0, -3), std::invalid_argument);
}

}  // namespace
}  // namespace sraudit::stats
