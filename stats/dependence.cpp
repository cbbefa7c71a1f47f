#include <sraudit/stats/dependence.hpp>

#include <sraudit/stats/tail.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace sraudit::stats {
namespace {

using detail::down;
using detail::Real;
using detail::up;

/// The four disjoint cells of a 2x2 table.
struct Fourfold {
  Real both;
  Real only_first;
  Real only_second;
  Real neither;

  Real total() const { return both + only_first + only_second + neither; }

  /// First, not first, second, not second.
  std::array<Real, 4> margins() const {
    return {both + only_first, only_second + neither, both + only_second, only_first + neither};
  }

  bool degenerate() const { return std::ranges::min(margins()) == 0; }

  Real excess() const { return (both * neither - only_first * only_second) / total(); }

  std::array<detail::Cell, 4> cells() const {
    const auto [first, not_first, second, not_second] = margins();
    return {{{both, first * second / total(), up},
             {only_first, first * not_second / total(), down},
             {only_second, not_first * second / total(), down},
             {neither, not_first * not_second / total(), up}}};
  }

  /// The hypergeometric tail of `both`. Boost.Math's takes 32-bit counts only.
  Real log_tail(detail::Side side) const {
    Real log_scale = detail::log_poisson_peak(total());
    for (const Real margin : margins()) log_scale -= detail::log_poisson_peak(margin);
    return detail::log_tail({cells(), excess(), log_scale}, side);
  }
};

Fourfold fourfold(const PairCounts& counts) {
  const auto [pairs, first, second, both] = counts;
  if (both > std::min(first, second) || first > pairs || second - both > pairs - first) {
    throw std::invalid_argument("pair counts must have both <= first, both <= second, first + second - both <= pairs");
  }
  return {static_cast<Real>(both), static_cast<Real>(first - both), static_cast<Real>(second - both),
          static_cast<Real>(pairs - first - (second - both))};
}

}  // namespace

double log_p_dependent(const PairCounts& counts) {
  const Fourfold table = fourfold(counts);
  if (table.degenerate()) return 0;
  const Real smaller = std::min(table.log_tail(up), table.log_tail(down));
  return static_cast<double>(std::min(smaller + std::numbers::ln2_v<Real>, 0.0L));
}

double surprise(const PairCounts& counts) {
  const Fourfold table = fourfold(counts);
  if (table.degenerate()) return 0;
  const auto excess = static_cast<double>(table.excess());
  double sum = 0;
  for (const detail::Cell& cell : table.cells()) {
    sum += detail::deviance(static_cast<double>(cell.count), static_cast<double>(cell.expected),
                            cell.moves == up ? excess : -excess);
  }
  return std::max(sum, 0.0);
}

double log_p_too_alike(std::uint64_t n, std::uint64_t first, std::uint64_t second) {
  const auto [fewer, more] = std::minmax(first, second);
  if (more > n) throw std::invalid_argument("each sample's count of events must be at most n");
  if (fewer == 0 || more == n) return 0;  // No split of the sum is less even.
  // The split is symmetric, so take away twice the tail that starts at the next less even one.
  const Fourfold wider{static_cast<Real>(more + 1), static_cast<Real>(n - more - 1), static_cast<Real>(fewer - 1),
                       static_cast<Real>(n - fewer + 1)};
  return static_cast<double>(std::log1p(-2 * std::exp(wider.log_tail(up))));
}

}  // namespace sraudit::stats
