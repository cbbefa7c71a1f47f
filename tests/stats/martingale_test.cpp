#include <sraudit/stats/martingale.hpp>

#include <gtest/gtest.h>
#include <cmath>
#include <random>

namespace sraudit::stats {
namespace {

/// The share of walks that are ever refused at the level 1/20, when each step goes up `excess` more often than claimed.
double refused(double excess, double allowed) {
  constexpr int walks = 200;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  int count = 0;
  for (int turn = 0; turn < walks; ++turn) {
    Walk walk;
    for (int step = 0; step < 1000 && log_p_drifting(walk) > std::log(0.05); ++step) {
      // The odds follow the past, so the steps are not independent.
      const double p = walk.sum > 0 ? 0.02 : 0.4;
      walk.sum += (static_cast<double>(random()) * 0x1p-64 < p + excess ? 1 : 0) - p;
      walk.drift += allowed;
      walk.variance += p * (1 - p) + allowed;
    }
    count += log_p_drifting(walk) <= std::log(0.05) ? 1 : 0;
  }
  return static_cast<double>(count) / walks;
}

TEST(Martingale, KeepsItsLevelWhenEveryStepIsLookedAt) {
  EXPECT_LE(refused(0, 0), 0.05);
  EXPECT_LE(refused(0.05, 0.05), 0.05);
}

TEST(Martingale, RefusesADriftPastTheAllowedOne) { EXPECT_GE(refused(0.1, 0.01), 0.99); }

}  // namespace
}  // namespace sraudit::stats
