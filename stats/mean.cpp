#include <sraudit/stats/mean.hpp>

#include <algorithm>
#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

namespace sraudit::stats {
namespace {

/// Where a falling function crosses zero between two ends, or the end that is nearer to that. It errs upward.
double crossing(auto falling, double low, double high, int bits) {
  if (falling(low) <= 0) return low;
  if (falling(high) >= 0) return high;
  std::uintmax_t most_steps = 64;
  return boost::math::tools::toms748_solve(falling, low, high, boost::math::tools::eps_tolerance<double>(bits),
                                           most_steps)
      .second;
}

/// The log of an e-value against "the mean of sign * sample is at most `mean`". Cover's universal portfolio comes
/// within a factor 2 sqrt(n + 1) of the best constant stake in hindsight, and its wealth is a supermartingale.
double log_wealth(std::span<const double> samples, double sign, double mean, double reach) {
  const double most_stake = 0.999 / (reach + std::abs(mean));
  const auto over_gains = [&](auto term) {
    return std::accumulate(samples.begin(), samples.end(), 0.0,
                           [&](double sum, double one) { return sum + term((sign * one - mean) * most_stake); });
  };
  const double share = crossing(
      [&](double tried) { return over_gains([&](double gain) { return gain / (1 + tried * gain); }); }, 0, 1, 8);
  return over_gains([&](double gain) { return std::log1p(share * gain); }) -
         std::log(2 * std::sqrt(static_cast<double>(samples.size()) + 1));
}

}  // namespace

double reach_of(std::span<const double> samples, double known) {
  for (const double one : samples) known = std::max(known, std::abs(one));
  return unseen_outcomes * known;
}

double mean_of(std::span<const double> samples) {
  return samples.empty() ? 0 : std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
}

double log_p_mean_outside(std::span<const double> samples, double tolerance, double reach) {
  const double mean = mean_of(samples);
  if (std::abs(mean) <= tolerance) return 0;
  return std::min(0.0, std::numbers::ln2 - log_wealth(samples, std::copysign(1, mean), tolerance, reach));
}

Interval mean_interval(std::span<const double> samples, double reach, double log_alpha) {
  const double mean = mean_of(samples);
  if (reach == 0) return {mean, mean};
  const auto margin = [&](double sign) {
    const auto room = [&](double distance) {
      return std::numbers::ln2 - log_alpha - log_wealth(samples, sign, sign * mean - distance, reach);
    };
    return crossing(room, 0, reach + sign * mean, 10);
  };
  return {mean - margin(1), mean + margin(-1)};
}

}  // namespace sraudit::stats
