#include <sraudit/stats/martingale.hpp>

#include <algorithm>
#include <cmath>

namespace sraudit::stats {

double log_p_drifting(const Walk& walk) {
  // exp(rate * excess - (e^rate - 1 - rate) * variance) is a supermartingale for each rate and direction. The best
  // rate is ln(1 + excess / variance), but the walk must not choose it. So the rates are the powers of the root of
  // two, their mixture weighs them equally, and it is at least its largest term.
  constexpr int least = -28;
  constexpr int most = 8;
  const double excess = std::abs(walk.sum) - walk.drift;
  if (excess <= 0) return 0;
  const double best = std::clamp<double>(2 * std::log2(std::log1p(excess / walk.variance)), least, most);
  double exponent = 0;
  for (const double step : {std::floor(best), std::ceil(best)}) {
    const double rate = std::exp2(step / 2);
    exponent = std::max(exponent, rate * excess - (std::expm1(rate) - rate) * walk.variance);
  }
  return std::min(0.0, std::log(2.0 * (most - least + 1)) - exponent);
}

}  // namespace sraudit::stats
