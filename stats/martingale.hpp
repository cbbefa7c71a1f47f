#pragma once

namespace sraudit::stats {

/// A sum of steps that each lie within 1 of their mean given the past.
struct Walk {
  double sum = 0;
  /// Bounds, each known before its step, summed: on the size of that mean, and on the variance given the past.
  double drift = 0;
  double variance = 0;
};

/// The log of an anytime-valid p-value for those bounds: however the steps depend on the past, the chance that it
/// ever falls to ln(alpha) is at most alpha. It is Ville's inequality for a mixture of Bennett's supermartingales.
double log_p_drifting(const Walk& walk);

}  // namespace sraudit::stats
