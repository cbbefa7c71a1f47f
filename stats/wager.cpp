#include <sraudit/stats/wager.hpp>

#include <algorithm>
#include <cmath>

namespace sraudit::stats {

double Wager::log_p(double tolerance) const {
  // For each rate r, exp(r S - (e^r - 1 - r) V) has a mean of at most 1. The best is r = ln(1 + S / V), but it must
  // not be chosen by the outcomes, so the rates are the powers of the root of two, and all are paid for.
  constexpr int least = -28;
  constexpr int most = 8;
  const double excess = std::abs(won) - tolerance * staked;
  if (excess <= 0) return 0;
  const double best = std::clamp<double>(2 * std::log2(std::log1p(excess / variance)), least, most);
  double exponent = 0;
  for (const double step : {std::floor(best), std::ceil(best)}) {
    const double rate = std::exp2(step / 2);
    exponent = std::max(exponent, rate * excess - (std::expm1(rate) - rate) * variance);
  }
  return std::min(0.0, std::log(2.0 * (most - least + 1)) - exponent);
}

}  // namespace sraudit::stats
