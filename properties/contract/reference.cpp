#include <sraudit/properties/contract/reference.hpp>

#include <cmath>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {
namespace {

Rational default_tolerance(const Contract& contract) { return contract.expect ? 0 : Rational::power_of_two(-16); }

}  // namespace

stats::Interval Tolerance::around(Fixed probability) const {
  // Rounded outward, so that a double never narrows what is allowed.
  const double low = std::nextafter(to_double(std::max<Fixed>(probability - limit_, 0)), 0.0);
  const double high =
      probability + limit_ == 0 ? 0 : std::nextafter(to_double(std::min(probability + limit_, certain)), 1.0);
  if (luck_ == 0) return {low, high};
  return {std::max(low - luck(low), 0.0), std::min(high + luck(high), 1.0)};
}

void Tolerance::allow_for_luck(std::optional<std::uint64_t> draws, double alpha) {
  // The search picks the unluckiest of some thousand inputs.
  constexpr double log_inputs = 8;
  luck_ = draws ? (log_inputs - std::log(alpha)) / static_cast<double>(*draws) : 0;
}

double Tolerance::luck(double probability) const {
  return std::sqrt(2 * probability * (1 - probability) * luck_) + 2 * luck_ / 3;
}

std::string Tolerance::text() const { return limit_ == 0 ? "equality" : share_text(gaps_) + " of a gap"; }

Reference::Reference(const Contract& contract)
    : rule(contract.expect),
      tolerance(contract.tolerance.value_or(default_tolerance(contract))),
      mean_tolerance(contract.mean_tolerance.value_or(contract.is_mean_only
                                                          ? contract.tolerance.value_or(default_tolerance(contract))
                                                          : default_tolerance(contract))) {}

Rational Reference::exact_probability(bool negative, Position at) const {
  return rule ? to_rational(probability(negative, at)) : at.exact();
}

Fixed Reference::mean_bias(bool negative, int dropped) const {
  if (!rule) return 0;
  return to_fixed(sraudit::mean_bias(rule->on_magnitudes(negative), dropping_bits(dropped))) +
         (rule->inclusive ? fixed_share(1, rule->bits) : 0);
}

std::string Reference::name() const { return rule ? rule->name() : "ideal SR"; }

}  // namespace sraudit
