#include <sraudit/properties/capture/probability/pools.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

stats::Interval allowed(const Draws& draws, double tolerance) {
  const double mean = draws.due / static_cast<double>(draws.rows);
  // The sum of many doubles is not exact.
  const double room = tolerance + 0x1p-30 * mean;
  return {std::max(mean - room, 0.0), std::min(mean + room, 1.0)};
}

}  // namespace

/// A pool's tails, from one past its mean, are no heavier than those of the binomial with that mean (Hoeffding, 1956).
double Draws::surprise(double tolerance) const {
  if (std::abs(static_cast<double>(ups) - due) < 1 + tolerance * static_cast<double>(rows)) return 0;
  return std::min(stats::surprise(ups, rows, allowed(*this, tolerance)), 1e300);
}

double Draws::log_p(double tolerance) const {
  return surprise(tolerance) < 1 ? 0 : std::max(stats::log_p_outside(ups, rows, allowed(*this, tolerance)), -1e300);
}

Finding wrong_pool(const CastCases& cases, const Probe& probe, std::uint64_t line, const std::string& where,
                   const Draws& draws) {
  // The pool was picked as the worst of many, so that few rows overstate the error.
  const auto rows = static_cast<double>(draws.rows);
  const stats::Interval seen = stats::clopper_pearson(draws.ups, draws.rows, std::log(1e-4));
  const double error = std::abs(static_cast<double>(draws.ups) - draws.due) / rows;
  const double least = std::max(seen.low - draws.due / rows, draws.due / rows - seen.high);
  const bool is_rough = least > 0 && draws.rows < 256;
  Finding finding{.cause = Cause("wrong-probability"),
                  .message = fmt::format("the kernel goes up with the wrong probability{}: off by {} {}", where,
                                         is_rough ? "at least" : "about", estimate_text(is_rough ? least : error)),
                  .witness = witness_of(cases, probe),
                  .expected = fmt::format("{} and the inputs like it should go up in about {:.0f} of their {} rows",
                                          name_input(cases, probe), draws.due, count_text(draws.rows)),
                  .observed = fmt::format("they do in {}", count_text(draws.ups))};
  if (line != 0) finding.witness->line = line;
  return finding;
}

}  // namespace sraudit
