#include <sraudit/cli/oracle_commands.hpp>

#include <fmt/format.h>
#include <sraudit/cli/answer.hpp>
#include <sraudit/cli/commands.hpp>
#include <sraudit/cli/rule_comparison.hpp>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/profile.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit::cli {
namespace {

/// Up to this many bits, JSON lists every profile. Beyond it, and sooner on a terminal, an even spread stands for them.
constexpr int most_listed_bits = 16;
constexpr int most_printed_bits = 8;

FiniteRule rule_of(const Arguments& arguments) {
  return {parse_rule(arguments["--rule"]), parse_bit_count(arguments["--bits"])};
}

[[noreturn]] void refuse_range(const Rational& x, const Format& format, std::string_view what) {
  throw InputError(fmt::format("{} has no {} in {}, which runs from {} to {}: give a value within that", x.text(), what,
                               format.name, format.lowest().text(), format.largest().text()));
}

/// 2^count_bits of the random integers, evenly spread, with the first and the last among them.
std::vector<std::uint64_t> spread_of(int bits, int count_bits) {
  std::vector<std::uint64_t> integers;
  for (Wide i = 0; i <= low_mask(count_bits); ++i)
    integers.push_back(static_cast<std::uint64_t>(i * low_mask(bits) / low_mask(count_bits)));
  return integers;
}

struct GapBias {
  std::string text;
  Json json;
};

GapBias bias_of(FiniteRule rule, const Neighbors& gap, const std::optional<Format>& from) {
  const std::optional<Inputs> inputs = from ? inputs_in(gap, *from) : real_inputs;
  const std::string worst = (from ? worst_bias(rule, gap, *from) : worst_bias(rule, real_inputs)).fraction();
  if (!inputs)
    return {fmt::format("worst {}; no mean, because the inputs do not fill this gap evenly", worst),
            {{"mean", nullptr}, {"worst", worst}}};
  const std::string mean = mean_bias(rule, *inputs).fraction();
  const BiasCauses causes = bias_causes(rule, *inputs);
  return {fmt::format("mean {} ({} from limited random bits, {} from limited-precision inputs), worst {}", mean,
                      causes.limited_random_bits.fraction(), causes.limited_precision_inputs.fraction(), worst),
          {{"mean", mean},
           {"worst", worst},
           {"limited_random_bits", causes.limited_random_bits.fraction()},
           {"limited_precision_inputs", causes.limited_precision_inputs.fraction()},
           {"dropped_bits", inputs->dropped ? Json(*inputs->dropped) : Json()}}};
}

}  // namespace

Neighbors neighbors_within(const Format& format, const Rational& x) {
  const auto around = neighbors(format, x);
  if (!around) refuse_range(x, format, "pair of neighbors");
  return *around;
}

Neighbors gap_within(const Format& to, const Rational& x, const std::optional<Format>& from) {
  const auto gap = gap_at(to, x);
  if (!gap) refuse_range(x, to, "gap beyond it");
  if (from && (gap->a > from->largest() || gap->b < from->lowest())) refuse_range(x, *from, "inputs around it");
  return *gap;
}

std::string gap_bias_json(FiniteRule rule, const Neighbors& gap, const std::optional<Format>& from) {
  return bias_of(rule, gap, from).json.dump();
}

namespace {

int run_oracle(const Arguments& arguments, const Output& output) {
  if (arguments.find("--bits") && !arguments.find("--rule")) throw InputError("--bits requires --rule");
  if (arguments.find("--rule") && !arguments.find("--bits")) throw InputError("--rule requires --bits");
  const Format format = parse_format(arguments["--to"]);
  const Rational x = *number(arguments, "X");
  const Neighbors around = neighbors_within(format, x);
  const auto& [a, b] = around;
  const Rational ideal = probability(around, x);
  const auto code = [&](const Rational& value) { return format.hex(*format.code_of(value)); };
  Json json{{"x", x.fraction()},
            {"to", format.name},
            {"a", a.fraction()},
            {"b", b.fraction()},
            {"probability", ideal.fraction()},
            {"variance", variance(around, x).fraction()},
            {"a_code", code(a)},
            {"b_code", code(b)}};
  std::string text = fmt::format(
      "x = {} in {}{}\n\n  a            {} ({})\n  b            {} ({})\n  ideal SR     gives b with probability {}, "
      "and has variance {}\n",
      x.text(), format.name, a == b ? ", where it is representable" : "", a.text(), code(a), b.text(), code(b),
      ideal.fraction(), variance(around, x).fraction());
  if (arguments.find("--rule")) {
    const FiniteRule rule = rule_of(arguments);
    const Rational own = probability(around, x, rule);
    const Rational own_variance = variance(around, x, rule);
    const Rational bias = x < 0 ? ideal - own : own - ideal;
    json.update({{"ideal_probability", json["probability"]},
                 {"ideal_variance", json["variance"]},
                 {"probability", own.fraction()},
                 {"variance", own_variance.fraction()},
                 {"rule", rule_name(rule.rule)},
                 {"bits", rule.bits},
                 {"bias", bias.fraction()}});
    text += fmt::format("  {:<12} gives b with probability {}, and has variance {}\n  bias         {} of a gap\n",
                        rule.name(), own.fraction(), own_variance.fraction(), bias.fraction());
  }
  return answer(output, text, json);
}

/// A number in a gap of the normal range, where both formats have one: as near to 1 as they allow.
Rational plain_place(const Format& to, const std::optional<Format>& from) {
  const Rational top = std::min(to.largest(), from ? from->largest() : to.largest());
  return top > 1 ? 1 : top / 2;
}

Json json_of(const RuleComparison& comparison) {
  const auto or_null = [](const std::optional<int>& bits) { return bits ? Json(*bits) : Json(); };
  Json rules = Json::array();
  for (const RuleComparison::Row& row : comparison.rows()) {
    rules.push_back({{"rule", rule_name(row.rule)},
                     {"mean", row.mean ? Json(row.mean->fraction()) : Json()},
                     {"worst", row.worst.fraction()},
                     {"bits_for_mean", or_null(row.bits_for_mean)},
                     {"bits_for_worst", or_null(row.bits_for_worst)}});
  }
  return rules;
}

std::string profiles_text(FiniteRule rule, const Neighbors& gap) {
  const bool is_negative = gap.a < 0;
  std::string text = fmt::format("  {:<20} gives {} for\n", "random integer", (is_negative ? gap.a : gap.b).text());
  for (const std::uint64_t r : spread_of(rule.bits, rule.bits <= most_printed_bits ? rule.bits : 4)) {
    const Profile step = profile(gap, rule, r);
    text += fmt::format("  {:<20} x {}{} {}\n", r, is_negative ? "<" : ">", step.inclusive ? "=" : " ",
                        step.threshold.text());
  }
  if (rule.bits <= most_printed_bits) return text;
  return text + fmt::format("  (16 of 2^{}; the others step evenly between them{})\n", rule.bits,
                            rule.bits <= most_listed_bits ? ", and --json lists them all" : "");
}

Json profiles_json(FiniteRule rule, const Neighbors& gap, const std::optional<Format>& from) {
  Json profiles = Json::array();
  for (const std::uint64_t r : spread_of(rule.bits, rule.bits <= most_listed_bits ? rule.bits : 8)) {
    const Profile step = profile(gap, rule, r);
    profiles.push_back({{"bits", r}, {"threshold", step.threshold.fraction()}, {"inclusive", step.inclusive}});
    if (!from) continue;
    const auto first = first_input(gap, step, *from);
    profiles.back()["first_input"] = first ? Json(first->fraction()) : Json();
  }
  return profiles;
}

int run_profiles(const Arguments& arguments, const Output& output) {
  const Format format = parse_format(arguments["--to"]);
  const auto from = arguments.find("--from") ? std::optional(parse_format(arguments["--from"])) : std::nullopt;
  const FiniteRule rule{parse_rule(arguments.find("--rule").value_or("fastest")), parse_bit_count(arguments["--bits"])};
  const Rational at = number(arguments, "--at").value_or(plain_place(format, from));
  const Neighbors gap = gap_within(format, at, from);
  const Rational tolerance = number(arguments, "--tolerance").value_or(Rational::power_of_two(-16));
  if (tolerance < 0 || tolerance > 1)
    throw InputError("--tolerance is in gaps: give a number from 0 to 1, such as 2^-8");
  const RuleComparison comparison(format, from, gap, rule, tolerance);
  const auto page = [&] { return to_html(comparison.page()); };
  Json json{{"to", format.name},           {"from", from ? Json(from->name) : Json()},
            {"bits", rule.bits},           {"a", gap.a.fraction()},
            {"b", gap.b.fraction()},       {"tolerance", tolerance.fraction()},
            {"rules", json_of(comparison)}};
  if (!arguments.find("--rule")) return answer(output, comparison.text(), json, page);
  const GapBias bias = bias_of(rule, gap, from);

  std::string text =
      fmt::format("{} in {}, from {} to {}, over {} inputs\n\n{}\n  Bias in gaps: {}\n", rule.name(), format.name,
                  gap.a.text(), gap.b.text(), from ? from->name : "real", profiles_text(rule, gap), bias.text);
  if (arguments.find("--tolerance")) text += "\n" + comparison.text();
  json.update({{"rule", rule_name(rule.rule)}, {"complete", rule.bits <= most_listed_bits}, {"bias", bias.json}});
  if (output.wants(Form::json)) json["profiles"] = profiles_json(rule, gap, from);
  return answer(output, text, json, page);
}

}  // namespace

Command oracle_command() {
  // clang-format off
  return {{"oracle", "The neighbors of a number, and its exact probability and variance", {
      {"X", "", "5.25, 1/3 or 0x1.5p2, read exactly", Option::Use::required},
      {"--to", "FORMAT", "The format to round to", Option::Use::required},
      {"--rule", "RULE", "fastest, fast, even, odd, ceiling, half-down or sticky; ideal SR if left out"},
      {"--bits", "N", "The rule's random bits, 1 to 64"}},
     "  sraudit oracle 1/3 --to e4m3\n"
     "  sraudit oracle 5.1 --to e5m2 --rule fastest --bits 3"}, run_oracle};
  // clang-format on
}

Command profiles_command() {
  // clang-format off
  return {{"profiles", "Compare the rules, or show what each random integer of one does across a gap", {
      {"--to", "FORMAT", "The format to round to", Option::Use::required},
      {"--rule", "RULE", "fastest, fast, even, odd, ceiling, half-down or sticky; the first four are compared if left out"},
      {"--bits", "N", "The rule's random bits, 1 to 64", Option::Use::required},
      {"--at", "X", "A number in the gap (1)"},
      {"--tolerance", "GAPS", "Say how many bits keep the error below this (2^-16)"},
      {"--from", "FORMAT", "The format of the inputs; real numbers if left out"}},
     "  sraudit profiles --to e5m2 --rule fastest --bits 2 --at 5\n"
     "  sraudit profiles --to e5m2 --rule fast --bits 3 --at 5 --from bfloat16\n"
     "  sraudit profiles --from bfloat16 --to e5m2 --bits 3 --tolerance 2^-4 --html rules.html", Syntax::Forms::page}, run_profiles};
  // clang-format on
}

}  // namespace sraudit::cli
