#pragma once

#include <cmath>
#include <span>

// Binomial and hypergeometric tails in logs, for the counts and the depths at which Boost.Math underflows, loses
// digits or is slow. Both distributions are independent Poisson counts conditioned on their totals, so one routine
// serves both.
namespace sraudit::stats::detail {

/// Holds every 64-bit count exactly on x86-64 and on AArch64 Linux.
using Real = long double;

/// The direction in which a count moves.
enum Side : int { down = -1, up = 1 };

constexpr Side opposite(Side side) { return side == up ? down : up; }

struct Cell {
  Real count;
  Real expected;  ///< Positive
  Side moves;     ///< The way this count goes when the statistic goes up by one
};

/// An observed table with one degree of freedom. Its probability is exp(log_scale) times the product over the cells of
/// P(Poisson(expected) = count).
struct Table {
  std::span<const Cell> cells;
  Real excess;  ///< The statistic less its mean, given apart because count - expected cancels in a large cell
  Real log_scale;
};

/// count ln(count / expected) - excess, where excess = count - expected. It is +inf when only `expected` is 0.
template <class T>
T deviance(T count, T expected, T excess) {
  if (count == 0) return expected;
  if (std::abs(excess) < count / 2) return -count * std::log1p(-excess / count) - excess;
  return count * (std::log(count) - std::log(expected)) - excess;
}

/// ln P(Poisson(count) = count).
Real log_poisson_peak(Real count);

/// ln P(the statistic is the observed one, or lies to that side of it). Takes a few thousand operations at most.
Real log_tail(const Table& table, Side side);

}  // namespace sraudit::stats::detail
