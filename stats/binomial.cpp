#include <sraudit/stats/binomial.hpp>

#include <sraudit/stats/tail.hpp>

#include <algorithm>
#include <array>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

namespace sraudit::stats {
namespace {

using detail::down;
using detail::opposite;
using detail::Real;
using detail::Side;
using detail::up;

constexpr Real infinity = std::numeric_limits<Real>::infinity();
constexpr Real ln2 = std::numbers::ln2_v<Real>;

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

void check_count(std::uint64_t k, std::uint64_t n) { require(k <= n, "the count k must be at most the draws n"); }

void check_probability(double p) { require(p >= 0 && p <= 1, "a probability must lie between 0 and 1"); }

/// The log level of each side of a two-sided test.
Real one_sided(double log_alpha) {
  require(std::isfinite(log_alpha) && log_alpha < 0, "log_alpha must be finite and negative: pass ln(alpha)");
  return log_alpha - ln2;
}

Interval clamped(Interval allowed) {
  require(allowed.low <= allowed.high, "an interval must have low <= high");
  return {std::clamp(allowed.low, 0.0, 1.0), std::clamp(allowed.high, 0.0, 1.0)};
}

/// A probability beside its complement, so that the smaller of the two keeps its digits.
struct Chance {
  Real p;
  Real q = 1 - p;

  Chance mirrored() const { return {q, p}; }
};

/// ln P(X >= k) for `up` and ln P(X <= k) for `down`, with whole 0 <= k <= n.
Real log_tail(Real k, Real n, Chance chance, Side side) {
  const auto [p, q] = chance;
  if (k == (side == up ? 0 : n) || (side == up ? q : p) == 0) return 0;
  if ((side == up ? p : q) == 0) return -infinity;

  // Boost's error and its time near the mean both grow with n, and it underflows in the far tail.
  if (n <= 0x1p16L) {
    const bool mirror = q < p;
    const Real rare = mirror ? n - k : k;
    const Real tail = (side == up) != mirror ? boost::math::ibeta(rare, n - rare + 1, std::min(p, q))
                                             : boost::math::ibetac(rare + 1, n - rare, std::min(p, q));
    if (tail > 1e-250L) return std::log(tail);
  }
  const std::array<detail::Cell, 2> cells{{{k, n * p, up}, {n - k, n * q, down}}};
  return detail::log_tail({cells, k * q - (n - k) * p, -detail::log_poisson_peak(n)}, side);
}

double checked_log_tail(std::uint64_t k, std::uint64_t n, double p, Side side) {
  check_count(k, n);
  check_probability(p);
  return static_cast<double>(log_tail(static_cast<Real>(k), static_cast<Real>(n), {p}, side));
}

/// The chance at which ln P(X >= k) = log_level < ln(1/2), or just under it. Solved in log odds, where both ends of
/// [0, 1] keep their digits and the tail is nearly linear.
Chance lower_limit(Real k, Real n, Real log_level) {
  if (k == 0) return {0};
  const auto chance = [](Real log_odds) { return Chance{1 / (1 + std::exp(-log_odds)), 1 / (1 + std::exp(log_odds))}; };
  const auto margin = [&](Real log_odds) { return log_tail(k, n, chance(log_odds), up) - log_level; };

  constexpr Real below_every_double = -750;
  Real high = std::log((k + 1) / (n - k + 0.5L));  // The tail is over 1/2 here.
  Real low = high;
  Real step = std::sqrt(-2 * log_level * (1 / k + 1 / (n - k + 1)));
  do {
    if (low == below_every_double) return {0};
    high = low;
    low = std::max(low - step, below_every_double);
    step *= 2;
  } while (margin(low) > 0);

  std::uintmax_t iterations = 200;
  const auto close = [](Real a, Real b) { return b - a < 0x1p-46L; };
  return chance(boost::math::tools::toms748_solve(margin, low, high, close, iterations).first);
}

/// The furthest k toward `side` whose tail on that side has at least the given probability.
Real quantile(Real n, Chance chance, Side side, Real probability) {
  const Real sign = side == up ? 1 : -1;
  const Real variance = n * chance.p * chance.q;
  const Real z = sign * std::numbers::sqrt2_v<Real> * boost::math::erfc_inv(2 * probability);
  const Real skew = (chance.q - chance.p) * (z * z - 1) / 6;
  Real k = std::clamp(std::round(n * chance.p + z * std::sqrt(variance) + skew), 0.0L, n);
  // That Cornish-Fisher guess is a count or so off, which is nothing beside a standard deviation of 10^6.
  if (variance > 1e12L) return k;
  const auto reached = [&](Real at) { return log_tail(at, n, chance, side) >= std::log(probability); };
  while (!reached(k)) k -= sign;
  while (k != (side == up ? n : 0) && reached(k + sign)) k += sign;
  return k;
}

/// Whether n draws at `actual` reject `limit`, which they lie to that side of, with the given power.
bool exposes(Real n, Chance actual, Chance limit, Side side, Real log_level, Real power) {
  // Count the rarer outcome, which stays exact when n is too large to.
  if (actual.q < actual.p) return exposes(n, actual.mirrored(), limit.mirrored(), opposite(side), log_level, power);
  return log_tail(quantile(n, actual, side, power), n, limit, side) <= log_level;
}

/// The Chernoff bound's estimate of the draws that tell two chances apart.
Real rough_draws(Chance actual, Chance limit, Real log_level) {
  const Real excess = actual.p < actual.q ? actual.p - limit.p : limit.q - actual.q;
  return -log_level / (detail::deviance(actual.p, limit.p, excess) + detail::deviance(actual.q, limit.q, -excess));
}

/// A whole n >= 1 that is enough, where one draw fewer, or one part in a million fewer, is not.
template <class Predicate>
double fewest_draws(Real guess, Predicate enough) {
  Real low = 0;
  Real high = std::max(std::ceil(guess / 4), 1.0L);
  while (!enough(high)) {
    if (high > std::numeric_limits<double>::max()) return std::numeric_limits<double>::infinity();
    low = high;
    high *= 2;
  }
  while (high - low > std::max(1e-6L * high, 1.0L)) {
    const Real middle = std::floor((low + high) / 2);
    (enough(middle) ? high : low) = middle;
  }
  return static_cast<double>(high);
}

}  // namespace

double log_upper_tail(std::uint64_t k, std::uint64_t n, double p) { return checked_log_tail(k, n, p, up); }

double log_lower_tail(std::uint64_t k, std::uint64_t n, double p) { return checked_log_tail(k, n, p, down); }

double log_p_outside(std::uint64_t k, std::uint64_t n, Interval allowed) {
  const auto [low, high] = clamped(allowed);
  return std::min(std::min(log_upper_tail(k, n, high), log_lower_tail(k, n, low)) + std::numbers::ln2, 0.0);
}

Interval clopper_pearson(std::uint64_t k, std::uint64_t n, double log_alpha) {
  check_count(k, n);
  const Real log_level = one_sided(log_alpha);
  const Real low = lower_limit(static_cast<Real>(k), static_cast<Real>(n), log_level).p;
  const Real high = lower_limit(static_cast<Real>(n - k), static_cast<Real>(n), log_level).q;
  // Outward, because next to 1 a single ulp can be most of the distance from it.
  return {std::nextafter(static_cast<double>(low), 0.0), std::nextafter(static_cast<double>(high), 1.0)};
}

double surprise(std::uint64_t k, std::uint64_t n, Interval allowed) {
  check_count(k, n);
  const auto [low, high] = clamped(allowed);
  const auto ups = static_cast<double>(k);
  const auto downs = static_cast<double>(n - k);
  const auto excess_over = [&](double p) { return ups * (1 - p) - downs * p; };
  const bool above = excess_over(high) > 0;
  if (!above && excess_over(low) >= 0) return 0;
  const double p = above ? high : low;
  const double draws = ups + downs;
  const double excess = excess_over(p);
  return std::max(detail::deviance(ups, draws * p, excess) + detail::deviance(downs, draws * (1 - p), -excess), 0.0);
}

double draws_to_expose(double actual, Interval allowed, double log_alpha, double power) {
  check_probability(actual);
  require(power > 0 && power < 1, "power must lie strictly between 0 and 1");
  const Real log_level = one_sided(log_alpha);
  const auto [low, high] = clamped(allowed);
  if (low <= actual && actual <= high) return std::numeric_limits<double>::infinity();
  const Side side = actual > high ? up : down;
  const Chance limit{side == up ? high : low};
  return fewest_draws(rough_draws({actual}, limit, log_level),
                      [&](Real n) { return exposes(n, {actual}, limit, side, log_level, power); });
}

double draws_to_bound(double p, double epsilon, double log_alpha) {
  check_probability(p);
  require(epsilon > 0, "epsilon must be positive");
  const Real log_level = one_sided(log_alpha);
  const Chance actual{std::min(p, 1 - p)};  // The interval is symmetric under p -> 1 - p.
  if (epsilon >= actual.q) return 0;

  // p + epsilon would lose most of a smaller epsilon, and by here the draws go as 1 / epsilon^2.
  const Real margin = std::max<Real>(epsilon, actual.p * 0x1p-40L);
  const Chance above{actual.p + margin};
  const Chance below{actual.p - margin};
  // An end of the interval is inside a limit exactly when the test rejects that limit. Each may fail 0.5% of the time.
  const double draws = fewest_draws(rough_draws(actual, above, log_level), [&](Real n) {
    return exposes(n, actual, above, down, log_level, 0.995L) &&
           (below.p <= 0 || exposes(n, actual, below, up, log_level, 0.995L));
  });
  return static_cast<double>(std::ceil(draws * (margin / epsilon) * (margin / epsilon)));
}

}  // namespace sraudit::stats
