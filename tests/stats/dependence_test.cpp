#include <sraudit/stats/dependence.hpp>

#include <gtest/gtest.h>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace sraudit::stats {
namespace {

constexpr std::uint64_t huge = std::uint64_t{1} << 40;

/// Exact for n <= 60.
std::uint64_t choose(std::uint64_t n, std::uint64_t k) {
  if (k > n) return 0;
  std::uint64_t ways = 1;
  for (std::uint64_t i = 0; i < k; ++i) ways = ways * (n - i) / (i + 1);
  return ways;
}

/// P(event(both)) given the margins, by counting arrangements.
template <class Event>
double probability_of(std::uint64_t pairs, std::uint64_t first, std::uint64_t second, Event event) {
  std::uint64_t sum = 0;
  for (std::uint64_t both = 0; both <= second; ++both) {
    const std::uint64_t ways = choose(first, both) * choose(pairs - first, second - both);
    if (ways > 0 && event(both)) sum += ways;
  }
  return static_cast<double>(sum) / static_cast<double>(choose(pairs, second));
}

TEST(Fisher, MatchesExactCountsOnEverySmallTable) {
  for (const std::uint64_t pairs : {0, 1, 2, 9, 30}) {
    for (std::uint64_t first = 0; first <= pairs; ++first) {
      for (std::uint64_t second = 0; second <= pairs; ++second) {
        for (std::uint64_t both = std::max(first + second, pairs) - pairs; both <= std::min(first, second); ++both) {
          const double upper = probability_of(pairs, first, second, [&](auto b) { return b >= both; });
          const double lower = probability_of(pairs, first, second, [&](auto b) { return b <= both; });
          EXPECT_NEAR(log_p_dependent({pairs, first, second, both}), std::log(std::min({1.0, 2 * upper, 2 * lower})),
                      1e-12);
        }
      }
    }
  }
}

TEST(Fisher, RejectsIndependenceNoMoreOftenThanItsLevel) {
  for (std::uint64_t first = 0; first <= 60; first += 3) {
    for (std::uint64_t second = 0; second <= 60; second += 5) {
      const auto rejects = [&](auto both) { return log_p_dependent({60, first, second, both}) <= std::log(0.05); };
      EXPECT_LE(probability_of(60, first, second, rejects), 0.05);
    }
  }
}

// The references are term-by-term sums in high precision (mpmath).
TEST(Fisher, MatchesHighPrecisionValuesOnHugeTables) {
  EXPECT_NEAR(log_p_dependent({huge, huge / 2, huge / 2, huge / 4 + (1 << 20)}), -9.6669462462822856, 1e-10);
  EXPECT_NEAR(log_p_dependent({huge, huge / 2, huge / 2, huge / 4 - (1 << 25)}), -8197.0776588319384, 1e-9);
  EXPECT_NEAR(log_p_dependent({huge, 1, 1, 1}), -39 * std::numbers::ln2, 1e-10);
}

TEST(PairSurprise, IsHalfTheGStatistic) {
  EXPECT_EQ(surprise({0, 0, 0, 0}), 0);
  EXPECT_EQ(surprise({100, 50, 20, 10}), 0);
  EXPECT_NEAR(surprise({100, 50, 50, 50}), 100 * std::numbers::ln2, 1e-12);
  EXPECT_NEAR(surprise({100, 50, 50, 20}), 40 * std::log(0.8) + 60 * std::log(1.2), 1e-12);
}

TEST(TooAlike, MatchesExactCountsOnEverySmallPairOfSamples) {
  for (const std::uint64_t n : {0, 1, 2, 7, 30}) {
    for (std::uint64_t first = 0; first <= n; ++first) {
      for (std::uint64_t second = 0; second <= n; ++second) {
        const auto as_close = [&](auto k) { return std::min(first, second) <= k && k <= std::max(first, second); };
        EXPECT_NEAR(log_p_too_alike(n, first, second), std::log(probability_of(2 * n, n, first + second, as_close)),
                    1e-12);
      }
    }
  }
}

TEST(TooAlike, GivesEqualHugeSamplesTheCentralMass) {
  EXPECT_NEAR(log_p_too_alike(huge, huge / 2, huge / 2), std::log(2 / std::sqrt(std::numbers::pi * 0x1p40)), 1e-7);
}

TEST(Dependence, RefusesCountsThatNoSampleCouldGive) {
  EXPECT_THROW(log_p_dependent({10, 3, 5, 4}), std::invalid_argument);
  EXPECT_THROW(log_p_dependent({10, 8, 8, 5}), std::invalid_argument);
  EXPECT_THROW(surprise({10, 11, 0, 0}), std::invalid_argument);
  EXPECT_THROW(log_p_too_alike(10, 11, 0), std::invalid_argument);
}

}  // namespace
}  // namespace sraudit::stats
