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
  return {std::nextafter(to_double(std::max<Fixed>(probability - limit_, 0)), 0.0),
          probability + limit_ == 0 ? 0 : std::nextafter(to_double(std::min(probability + limit_, certain)), 1.0)};
}

std::string Tolerance::text() const { return limit_ == 0 ? "equality" : share_text(gaps_) + " of a gap"; }

Reference::Reference(const Contract& contract)
    : rule(contract.expect),
      tolerance(contract.tolerance.value_or(default_tolerance(contract))),
      mean_tolerance(contract.mean_tolerance.value_or(default_tolerance(contract))) {}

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
