#pragma once

#include <cstdint>

// Exact tests of independence. They condition on the margins, so they hold whatever each event's probability is.
// P-values are natural logs. Counts that no sample could give throw std::invalid_argument.
namespace sraudit::stats {

/// A 2x2 table: of `pairs` disjoint pairs, how many had the first event, the second, and both.
/// `first` and `second` each include `both`.
struct PairCounts {
  std::uint64_t pairs;
  std::uint64_t first;
  std::uint64_t second;
  std::uint64_t both;

  void add(bool has_first, bool has_second) {
    ++pairs;
    first += has_first ? 1 : 0;
    second += has_second ? 1 : 0;
    both += has_first && has_second ? 1 : 0;
  }
  PairCounts& operator+=(const PairCounts& other) {
    pairs += other.pairs, first += other.first, second += other.second, both += other.both;
    return *this;
  }
};

/// The table that asks whether two samples have one probability. Its first event is being of the first sample.
constexpr PairCounts two_samples(std::uint64_t ups, std::uint64_t draws, std::uint64_t other_ups,
                                 std::uint64_t other_draws) {
  return {draws + other_draws, draws, ups + other_ups, ups};
}

/// Fisher's exact test: ln min(1, 2 P(B >= both), 2 P(B <= both)) for a hypergeometric B.
/// It is 0 when either event happened always or never.
double log_p_dependent(const PairCounts& counts);

/// Half the G statistic. Cheap, and for ranking suspects only.
double surprise(const PairCounts& counts);

/// Two samples of n draws each had `first` and `second` events: ln P(|difference| <= |first - second|), given the
/// sum, for independent draws of one probability. It is small when one sample copies the other.
double log_p_too_alike(std::uint64_t n, std::uint64_t first, std::uint64_t second);

}  // namespace sraudit::stats
