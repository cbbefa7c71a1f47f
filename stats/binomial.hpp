#pragma once

#include <cstdint>

// Exact inference on X ~ Binomial(n, p). Levels and p-values are natural logs, and stay finite far below the smallest
// double. Every function needs k <= n, probabilities in [0, 1] and a finite log_alpha < 0, or throws
// std::invalid_argument.
namespace sraudit::stats {

/// ln P(X >= k); -inf exactly when that is impossible.
double log_upper_tail(std::uint64_t k, std::uint64_t n, double p);

/// ln P(X <= k); -inf exactly when that is impossible.
double log_lower_tail(std::uint64_t k, std::uint64_t n, double p);

/// The probabilities low <= p <= high. As an argument it needs low <= high, and each end is clamped to [0, 1].
struct Interval {
  double low;
  double high;
};

/// The two-sided test of "p lies in allowed": ln min(1, 2 P(X >= k | p = high), 2 P(X <= k | p = low)).
double log_p_outside(std::uint64_t k, std::uint64_t n, Interval allowed);

/// The Clopper-Pearson interval, which misses p with probability at most alpha/2 on each side. n = 0 gives [0, 1].
Interval clopper_pearson(std::uint64_t k, std::uint64_t n, double log_alpha);

/// The Chernoff exponent n KL(k/n || nearest allowed p): 0 when k/n is allowed, +inf when k is impossible.
/// Cheap, and for ranking suspects only.
double surprise(std::uint64_t k, std::uint64_t n, Interval allowed);

/// A whole number of draws at which log_p_outside <= log_alpha with probability `power` (0 < power < 1) when p is
/// `actual`; +inf when `actual` is allowed. Power rises with n in a sawtooth, so a slightly smaller n may also do.
double draws_to_expose(double actual, Interval allowed, double log_alpha, double power = 0.5);

/// A whole number of draws at which clopper_pearson lies within p +- epsilon with probability 0.99, for a true
/// probability p and epsilon > 0. It is 0 when p +- epsilon covers [0, 1].
double draws_to_bound(double p, double epsilon, double log_alpha);

}  // namespace sraudit::stats
