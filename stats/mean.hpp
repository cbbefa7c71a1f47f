#pragma once

#include <span>
#include <sraudit/stats/binomial.hpp>

// Inference on the mean of samples that lie within `reach` of zero, by betting on them. The samples may be skewed and
// may depend on earlier ones, as long as each has that mean given the past. The results hold at any stopping time.
namespace sraudit::stats {

/// An outcome that no sample showed is taken to be at most this many times the largest that one did. Without some such
/// limit no mean can be tested (Bahadur and Savage, 1956).
inline constexpr double unseen_outcomes = 8;

/// The reach of samples in which an outcome of the size `known` is possible too.
double reach_of(std::span<const double> samples, double known = 0);

/// The log of a p-value for "the mean lies within `tolerance` of zero".
double log_p_mean_outside(std::span<const double> samples, double tolerance, double reach);

/// The means that the same test does not refuse.
Interval mean_interval(std::span<const double> samples, double reach, double log_alpha);

double mean_of(std::span<const double> samples);

}  // namespace sraudit::stats
