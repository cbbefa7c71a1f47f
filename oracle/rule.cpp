#include <sraudit/oracle/rule.hpp>

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

struct Names {
  std::string_view own;
  std::string_view gfloat;
  std::string_view p3109;
};

/// In the order of the enumeration.
constexpr std::array<Names, all_rules.size()> names{{{"fastest", "StochasticFastest", "StochasticA"},
                                                     {"fast", "StochasticFast", "StochasticB"},
                                                     {"even", "Stochastic", "StochasticC"},
                                                     {"odd", "StochasticOdd"},
                                                     {"ceiling"},
                                                     {"half-down"},
                                                     {"sticky"}}};

}  // namespace

Wide FiniteRule::count(const Rational& v) const {
  const Rational scaled = v.scaled(bits + 1);
  const SignedWide halves = scaled.floor();
  return round_count<Wide>(rule, halves >> 1, halves & 1, scaled != Rational::dyadic(halves, 0));
}

Rational FiniteRule::probability(const Rational& v) const {
  return Rational::dyadic(static_cast<SignedWide>(count(v)), -bits);
}

std::string FiniteRule::name() const {
  return fmt::format("{}:{}{}{}", rule_name(rule), bits, on_signed_values ? ":signed" : "",
                     inclusive ? ":inclusive" : "");
}

std::string_view rule_name(Rule rule) { return names.at(static_cast<std::size_t>(rule)).own; }

std::string_view p3109_name(Rule rule) { return names.at(static_cast<std::size_t>(rule)).p3109; }

Rule parse_rule(std::string_view name) {
  for (const Rule rule : all_rules) {
    const auto& [own, gfloat, p3109] = names.at(static_cast<std::size_t>(rule));
    for (const std::string_view known : {own, gfloat, p3109}) {
      if (!known.empty() && boost::iequals(known, name)) return rule;
    }
  }
  throw InputError(fmt::format("unknown rule '{}': use fastest, fast, even, odd, ceiling, half-down or sticky", name));
}

int parse_bit_count(std::string_view text) {
  int bits = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bits);
  if (error != std::errc() || end != text.data() + text.size() || bits < 1 || bits > most_random_bits) {
    throw InputError(fmt::format("'{}' is not a count of random bits: give 1 to {}", text, most_random_bits));
  }
  return bits;
}

FiniteRule parse_finite_rule(std::string_view text) {
  constexpr std::string_view suffix = ":signed";
  const bool on_signed_values = boost::iends_with(text, suffix);
  if (on_signed_values) text.remove_suffix(suffix.size());
  const std::size_t colon = text.find(':');
  const Rule rule = parse_rule(text.substr(0, colon));
  if (colon == text.npos) throw InputError(fmt::format("'{0}' needs its count of random bits, as in {0}:8", text));
  return {rule, parse_bit_count(text.substr(colon + 1)), on_signed_values};
}

}  // namespace sraudit
