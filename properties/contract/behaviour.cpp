#include <sraudit/properties/contract/behaviour.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit {
namespace {

using Kind = Behaviour::Kind;

/// value * 2^shift, held to at most 1.
Fixed scale(Fixed value, int shift) {
  if (shift <= 0) return value >> -shift;
  return shift >= fixed_bits || value >= certain >> shift ? certain : value << shift;
}

std::string describe_mode(FiniteRule rule) {
  switch (rule.rule) {
    case Rule::fastest:
      return rule.on_signed_values ? "always rounds toward minus infinity" : "truncates";
    case Rule::ceiling:
      return rule.on_signed_values ? "always rounds toward plus infinity" : "always rounds away from zero";
    case Rule::fast:
      return rule.on_signed_values ? "rounds to nearest, ties toward plus infinity"
                                   : "rounds to nearest, ties away from zero";
    default:
      return rule.on_signed_values ? "rounds to nearest, ties toward minus infinity"
                                   : "rounds to nearest, ties toward zero";
  }
}

std::string describe_rule(FiniteRule rule) {
  const std::string_view draft = p3109_name(rule.rule);
  return fmt::format("follows the rule {}{} with {} random bit{}{}", rule_name(rule.rule),
                     draft.empty() ? "" : fmt::format(" (P3109 {})", draft), rule.bits, rule.bits == 1 ? "" : "s",
                     rule.on_signed_values ? ", on the signed value" : "");
}

std::string describe_first_rounding(Rule rule, int precision) {
  if (rule == Rule::fastest) return fmt::format("truncates the input to {} bits first", precision);
  if (rule == Rule::sticky) return fmt::format("rounds the input to {} bits first, the last one sticky", precision);
  const char* known = precision == 8    ? " (as bfloat16 does)"
                      : precision == 11 ? " (as binary16 does)"
                      : precision == 24 ? " (as binary32 does)"
                                        : "";
  return fmt::format("rounds the input to {} bits first{}", precision, known);
}

}  // namespace

Fixed Behaviour::probability(const Stretch& in, std::uint64_t index) const {
  const Position at = in.position(index);
  const auto by_rule = [&](FiniteRule finite) { return fixed_share(finite.count(at), finite.bits); };
  if (at.remainder == 0) return 0;
  switch (kind) {
    case Kind::ideal:
      return to_fixed(at);
    case Kind::deterministic:
    case Kind::nearest_even:
      return by_rule({(in.floor + in.gap_of(index)) % 2 == 1 ? Rule::fast : Rule::half_down, 0});
    case Kind::rule:
      return by_rule(rule.on_magnitudes(in.negative));
    case Kind::rounded_first: {
      const int gap_exponent = in.exponent - in.significant + 1 + at.dropped;
      const int kept = std::min(at.dropped - in.significant + amount, quantum ? gap_exponent - *quantum : fixed_bits);
      return by_rule({rule.rule, std::clamp(kept, 0, fixed_bits)});
    }
    case Kind::fifty_fifty:
      return certain / 2;
    case Kind::inclusive:
      return by_rule({Rule::fastest, amount}) + fixed_share(1, amount);
    case Kind::scaled:
      return scale(to_fixed(at), amount);
    case Kind::short_noise:
      return certain - scale(certain - to_fixed(at), amount);
    case Kind::normal_noise:
      return certain - scale(certain - to_fixed(at), std::max(0, at.dropped - amount));
  }
  return 0;
}

bool Behaviour::explains(const Stretch& in, std::uint64_t index, Fixed observed) const {
  if (kind == Kind::deterministic) return observed == 0 || observed == certain;
  return magnitude(probability(in, index) - observed) <= (is_exact() ? 0 : leeway);
}

Cause Behaviour::cause() const {
  if (is_stochastic_rule()) return "other-rule";
  // In the order of Kind.
  constexpr std::array<Cause, 10> causes{"other-rule",       "deterministic",        "deterministic", "rounded-first",
                                         "fifty-fifty",      "inclusive-comparison", "scaled-draw",   "deterministic",
                                         "misaligned-noise", "misaligned-noise"};
  return causes.at(static_cast<std::size_t>(kind));
}

std::string Behaviour::describe() const {
  switch (kind) {
    case Kind::ideal:
      return "is ideal";
    case Kind::nearest_even:
      return "rounds to nearest, ties to even";
    case Kind::rule:
      return rule.bits == 0 ? describe_mode(rule) : describe_rule(rule);
    case Kind::rounded_first:
      return describe_first_rounding(rule.rule, amount);
    case Kind::deterministic:
      return "leaves nothing to chance";
    case Kind::fifty_fifty:
      return "is always fifty-fifty";
    case Kind::inclusive:
      return fmt::format("goes up for one draw in 2^{} too many, as when a comparison includes equality", amount);
    case Kind::scaled:
      return fmt::format("goes up {} as often as it should, as when the draw is {} {} than assumed",
                         amount == 1  ? "twice"
                         : amount > 0 ? fmt::format("{} times", 1 << amount)
                                      : fmt::format("1/{}", 1 << -amount),
                         std::abs(amount) == 1 ? "one bit" : fmt::format("{} bits", std::abs(amount)),
                         amount > 0 ? "shorter" : "longer");
    case Kind::short_noise:
      return fmt::format("adds noise that spans only 2^-{} of the gap", amount);
    case Kind::normal_noise:
      return "adds noise that keeps shrinking with the input, although the gap does not";
  }
  return {};
}

std::string Behaviour::fix(int dropped) const {
  if (kind == Kind::rounded_first) return "round straight from the source format, with no narrower step between";
  if (kind == Kind::inclusive) return "make the comparison strict";
  if (kind == Kind::scaled) return "scale the draw by the generator's true range";
  if (kind == Kind::short_noise || kind == Kind::normal_noise)
    return "align the random bits with the top of the dropped field";
  if (!is_stochastic_rule()) return "go away from zero when the dropped fraction plus a uniform draw reaches 1";
  const bool mean_biased = rule.rule != Rule::even && rule.rule != Rule::odd && rule.rule != Rule::sticky;
  return fmt::format(
      "{}use {}", mean_biased ? "round the dropped bits to nearest even before adding (no mean bias), or " : "",
      dropped <= 16 ? fmt::format("{} random bits (exact for this input)", dropped)
                    : fmt::format("16 random bits (within 2^-16) or {} (exact for this input)", dropped));
}

std::vector<Behaviour> catalogue(const Signature& signature) {
  const int most_bits = signature.randomness.has_words() ? signature.randomness.bits : most_random_bits;
  std::vector<Behaviour> all{{Kind::ideal}, {Kind::rule, {Rule::fastest, 0}}, {Kind::nearest_even}};
  const auto add_rules = [&](std::initializer_list<Rule> rules, bool on_signed_values, int least, int most) {
    for (int bits = least; bits <= most; ++bits) {
      for (const Rule rule : rules) all.push_back({Kind::rule, {rule, bits, on_signed_values}});
    }
  };
  add_rules({Rule::fast, Rule::ceiling, Rule::half_down}, false, 0, 0);
  add_rules({Rule::fastest, Rule::fast, Rule::ceiling, Rule::half_down}, true, 0, 0);
  all.push_back({Kind::fifty_fifty});
  add_rules({Rule::fastest, Rule::fast, Rule::even, Rule::odd}, false, 1, most_bits);
  add_rules({Rule::ceiling, Rule::half_down, Rule::sticky}, false, 1, most_bits);
  add_rules({Rule::fastest, Rule::fast, Rule::ceiling, Rule::half_down}, true, 1, most_bits);
  const int dropped = signature.from.precision() - signature.to.precision();
  for (int precision = signature.to.is_fixed() ? 2 : signature.to.precision() + 1;
       precision < signature.from.precision(); ++precision) {
    for (const Rule rule : {Rule::even, Rule::fastest, Rule::sticky, Rule::fast}) {
      all.push_back({Kind::rounded_first, {rule}, precision});
      for (const auto& [format, aliases] : named_formats()) {
        if (format.precision() == precision && format.bits >= 16 && !format.is_fixed()) {
          all.push_back({Kind::rounded_first, {rule}, precision, format.quantum});
        }
      }
    }
  }
  for (int bits = 1; bits <= std::min(most_bits, 32); ++bits) all.push_back({Kind::inclusive, {}, bits});
  if (dropped > 0) all.push_back({Kind::normal_noise, {}, dropped});
  for (int shift = 1; shift <= 8; ++shift)
    all.insert(all.end(), {{Kind::scaled, {}, shift}, {Kind::scaled, {}, -shift}});
  for (int shift = 1; shift <= 24; ++shift) all.push_back({Kind::short_noise, {}, shift});
  if (signature.randomness.has_words()) all.push_back({Kind::deterministic});
  return all;
}

}  // namespace sraudit
