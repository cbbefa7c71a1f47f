#include <sraudit/stats/tail.hpp>

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <limits>
#include <numbers>

namespace sraudit::stats::detail {
namespace {

/// The distribution, indexed by the number of steps from the observed table toward one side.
struct Walk {
  Table table;
  Side side;

  Real count(const Cell& cell, Real step) const { return cell.count + (cell.moves == side ? step : -step); }

  /// Smooth in `step`, which need not be whole.
  Real log_mass(Real step) const {
    Real sum = table.log_scale;
    for (const Cell& cell : table.cells) {
      const Real moved = count(cell, step);
      if (moved < 0) return -std::numeric_limits<Real>::infinity();
      const Real excess = (cell.moves == up ? table.excess : -table.excess) + (cell.moves == side ? step : -step);
      sum += log_poisson_peak(moved) - deviance(moved, cell.expected, excess);
    }
    return sum;
  }

  /// mass(step + 1) / mass(step), which is 0 at the end of the support.
  Real ratio(Real step) const {
    Real numerator = 1;
    Real denominator = 1;
    for (const Cell& cell : table.cells) {
      numerator *= cell.moves == side ? cell.expected : count(cell, step);
      denominator *= cell.moves == side ? count(cell, step) + 1 : cell.expected;
    }
    return numerator / denominator;
  }

  /// Minus the second derivative of log_mass: about one over the variance.
  Real curvature() const {
    Real sum = 0;
    for (const Cell& cell : table.cells) sum += 1 / (cell.count + 1);
    return sum;
  }
};

/// ln of the sum of the masses from step `first` on, which must lie past the mean.
Real log_sum_from(const Walk& walk, Real first) {
  const Real log_first = walk.log_mass(first);
  if (std::isinf(log_first)) return log_first;
  const Real slope = -std::log(walk.ratio(first));
  const Real curvature = walk.curvature();

  if (slope > 0.01L || curvature > 1e-5L) {
    Real sum = 1;
    for (Real term = 1, step = first; term > 1e-19L * sum; ++step) {
      term *= walk.ratio(step);
      sum += term;
    }
    return log_first + std::log(sum);
  }

  // Too many terms to add, but then so smooth that the Euler-Maclaurin formula gives their sum: its first omitted
  // term is 17/5760 slope^4 of it, under 10^-10. The integral stops where the mass has fallen by e^-45.
  const auto mass = [&](Real step) { return std::exp(walk.log_mass(first + step) - log_first); };
  const Real width = 90 / (slope + std::sqrt(slope * slope + 90 * curvature));
  const Real integral = boost::math::quadrature::gauss<Real, 30>::integrate(mass, -0.5L, width);
  return log_first + std::log(integral + (1 - mass(-1)) / 24);
}

}  // namespace

Real log_poisson_peak(Real count) {
  if (count == 0) return 0;
  if (count < 100) return count * std::log(count) - count - boost::math::lgamma(count + 1);
  // Stirling's series, since the terms above cancel.
  const Real square = count * count;
  const Real series = (1.0L / 12 - (1.0L / 360 - 1 / (1260 * square)) / square) / count;
  return -std::log(2 * std::numbers::pi_v<Real> * count) / 2 - series;
}

Real log_tail(const Table& table, Side side) {
  if (side == up ? table.excess > 0 : table.excess < 0) return std::min(log_sum_from({table, side}, 0), 0.0L);
  return std::log1p(-std::exp(log_sum_from({table, opposite(side)}, 1)));
}

}  // namespace sraudit::stats::detail
