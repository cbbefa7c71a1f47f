#include <sraudit/stats/martingale.hpp>

#include <algorithm>
#include <cmath>

namespace sraudit::stats {

double log_p_drifting(const Walk& walk) {
  // exp(rate * excess - (e^rate - 1 - rate) * variance) is a supermartingale for each rate and direction. The mixture
  // weighs them equally, and is at least its largest term.
  constexpr int rates = 16;
  const double excess = std::abs(walk.sum) - walk.drift;
  double best = 0;
  for (int k = 0; k < rates && excess > 0; ++k) {
    const double rate = std::ldexp(2.0, -k);
    best = std::max(best, rate * excess - (std::expm1(rate) - rate) * walk.variance);
  }
  return std::min(0.0, std::log(2.0 * rates) - best);
}

}  // namespace sraudit::stats
