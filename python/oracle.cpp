#include "oracle.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <sraudit/cli/oracle_commands.hpp>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/profile.hpp>

namespace sraudit::python {
namespace {

using Text = const std::string&;
using MaybeText = std::optional<std::string>;

/// A number and its neighbors.
struct Place {
  Place(Text number, Text to) : x(Rational::parse(number)), around(cli::neighbors_within(parse_format(to), x)) {}

  Rational x;
  Neighbors around;
};

FiniteRule with_integer(Text rule, std::uint64_t r) {
  const FiniteRule parsed = parse_finite_rule(rule);
  if (r > low_mask(parsed.bits))
    throw InputError("the random integer of " + parsed.name() + " must be below 2^" + std::to_string(parsed.bits));
  return parsed;
}

auto neighbors_of(Text x, Text to) {
  const Place place(x, to);
  return std::tuple(place.around.a.fraction(), place.around.b.fraction());
}

std::string probability_of(Text number, Text to, const MaybeText& rule) {
  const auto [x, around] = Place(number, to);
  return (rule ? probability(around, x, parse_finite_rule(*rule)) : probability(around, x)).fraction();
}

std::string variance_of(Text number, Text to, const MaybeText& rule) {
  const auto [x, around] = Place(number, to);
  return (rule ? variance(around, x, parse_finite_rule(*rule)) : variance(around, x)).fraction();
}

std::string result_of(Text number, Text to, Text rule, std::uint64_t r) {
  const auto [x, around] = Place(number, to);
  return round(around, x, with_integer(rule, r), r).fraction();
}

auto profile_of(Text at, Text to, Text rule, std::uint64_t r) {
  const Rational x = Rational::parse(at);
  const FiniteRule parsed = with_integer(rule, r);
  // Below zero, the integers that go up toward plus infinity are those that do not go away from zero.
  if (x < 0 && parsed.on_signed_values) r = low_mask(parsed.bits) - r;
  const Profile step = profile(cli::gap_within(parse_format(to), x, {}), parsed.on_magnitudes(x < 0), r);
  return std::tuple(step.threshold.fraction(), step.inclusive);
}

std::string bias_of(Text at, Text to, Text rule, const MaybeText& from) {
  const Rational x = Rational::parse(at);
  const auto source = from ? std::optional(parse_format(*from)) : std::nullopt;
  return cli::gap_bias_json(parse_finite_rule(rule).on_magnitudes(x < 0), cli::gap_within(parse_format(to), x, source),
                            source);
}

std::vector<std::string> rule_names() {
  std::vector<std::string> names;
  names.reserve(all_rules.size());
  for (const Rule rule : all_rules) names.emplace_back(rule_name(rule));
  return names;
}

}  // namespace

void bind_oracle(nanobind::module_& module) {
  module.def("neighbors", neighbors_of);
  module.def("probability", probability_of);
  module.def("variance", variance_of);
  module.def("round", result_of);
  module.def("profile", profile_of);
  module.def("bias", bias_of);
  module.def("rules", rule_names);
  module.def("rule_bits", [](Text rule) { return parse_finite_rule(rule).bits; });
}

}  // namespace sraudit::python
