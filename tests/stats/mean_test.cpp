#include <sraudit/stats/mean.hpp>

#include <gtest/gtest.h>
#include <cmath>
#include <random>

namespace sraudit::stats {
namespace {

/// Samples that are 1 with the probability p and otherwise 0, less `shift`.
std::vector<double> coin(std::uint64_t seed, std::size_t count, double p, double shift) {
  std::mt19937_64 random(seed);
  std::vector<double> samples(count);
  for (double& one : samples) one = (static_cast<double>(random()) * 0x1p-64 < p ? 1 : 0) - shift;
  return samples;
}

TEST(Mean, KeepsItsLevelWhenTheLargeOutcomeIsMostlyNotSeen) {
  for (const double p : {0.5, 0.01, 0.0005}) {
    int refused = 0;
    for (std::uint64_t seed = 0; seed < 200; ++seed)
      refused += log_p_mean_outside(coin(seed, 500, p, p), 0, 1) <= std::log(0.05) ? 1 : 0;
    EXPECT_LE(refused, 10) << p;
  }
}

TEST(Mean, RefusesABiasOfEitherSignUnlessItIsTolerated) {
  for (const double shift : {0.4, 0.6}) {
    const std::vector<double> samples = coin(1, 2000, 0.5, shift);
    EXPECT_LT(log_p_mean_outside(samples, 0, 1), std::log(1e-9));
    EXPECT_GT(log_p_mean_outside(samples, 0.1, 1), std::log(0.05));
  }
}

TEST(Mean, ALargerReachAsksForMoreSamples) {
  const std::vector<double> samples(100, -0.01);
  EXPECT_LT(log_p_mean_outside(samples, 0, 0.02), -30);
  EXPECT_EQ(log_p_mean_outside(samples, 0, 1), 0);
}

TEST(Mean, ItsIntervalHoldsTheTruthAndIsNearlyAsNarrowAsTheBinomialOne) {
  const std::vector<double> samples = coin(2, 10000, 0.3, 0);
  const Interval own = mean_interval(samples, 1, std::log(1e-6));
  const Interval exact = clopper_pearson(std::llround(10000 * mean_of(samples)), 10000, std::log(1e-6));
  EXPECT_LT(own.low, exact.low);
  EXPECT_GT(own.high, exact.high);
  EXPECT_LT(own.high - own.low, 1.4 * (exact.high - exact.low));
}

}  // namespace
}  // namespace sraudit::stats
