#pragma once

#include <sraudit/stats/martingale.hpp>

namespace sraudit::stats {

/// Bets on a sequence of outcomes u, each 1 with a probability within a tolerance of p. A stake lies in [-1, 1], and
/// may depend on all earlier outcomes. So the winnings are a martingale, however the bets overlap.
struct Wager {
  /// The sums of stake (u - p), of stake^2 times a bound on u's variance, and of |stake|.
  double won = 0;
  double variance = 0;
  double staked = 0;

  void bet(double stake, double residual, double its_variance) {
    won += stake * residual;
    variance += stake * stake * its_variance;
    staked += stake < 0 ? -stake : stake;
  }

  Wager& operator+=(const Wager& other) {
    won += other.won;
    variance += other.variance;
    staked += other.staked;
    return *this;
  }

  double log_p(double tolerance) const { return log_p_drifting({won, tolerance * staked, variance}); }
};

}  // namespace sraudit::stats
