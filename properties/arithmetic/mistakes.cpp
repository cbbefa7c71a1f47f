#include <sraudit/properties/arithmetic/mistakes.hpp>

namespace sraudit {
namespace {

struct Formula {
  std::string_view text;
  std::size_t operands;
  Exact (*compute)(const Values&);
};

constexpr std::array<Formula, 12> formulas{{
    {"x + x2", 2, [](const Values& x) { return sum(x[0], x[1]); }},
    {"x - x2", 2, [](const Values& x) { return sum(x[0], -x[1]); }},
    {"x2 - x", 2, [](const Values& x) { return sum(x[1], -x[0]); }},
    {"x * x2", 2, [](const Values& x) { return product(x[0], x[1]); }},
    {"x / x2", 2, [](const Values& x) { return quotient(x[0], x[1]); }},
    {"x2 / x", 2, [](const Values& x) { return quotient(x[1], x[0]); }},
    {"x * x2 - x3", 3, [](const Values& x) { return sum(product(x[0], x[1]), -x[2]); }},
    {"x3 - x * x2", 3, [](const Values& x) { return sum(x[2], -product(x[0], x[1])); }},
    {"x2 + x * x3", 3, [](const Values& x) { return sum(x[1], product(x[0], x[2])); }},
    {"x2 - x * x3", 3, [](const Values& x) { return sum(x[1], -product(x[0], x[2])); }},
    {"x + x2 * x3", 3, [](const Values& x) { return sum(x[0], product(x[1], x[2])); }},
    {"x - x2 * x3", 3, [](const Values& x) { return sum(x[0], -product(x[1], x[2])); }},
}};

using Strays = std::vector<const OperandTrial*>;

/// Fewer stray results than this could fit an account by luck.
constexpr std::size_t least_strays = 16;

bool has_normal_result(const OperandTrial& trial) { return trial.target.region == Region::normal; }

Strays normal_strays(const std::vector<OperandTrial>& trials) {
  Strays strays;
  for (const OperandTrial& trial : trials) {
    if (trial.stray && has_normal_result(trial)) strays.push_back(&trial);
  }
  return strays;
}

bool gives_stray(const Operation& operation, const OperandTrial& trial, const Exact& result) {
  return operation.judge(operation.target(result), trial.stray->y) != Outcome::stray;
}

/// Not all, as the kernel may have a lesser fault too.
template <class Fits>
bool fits_nearly_all(const Strays& strays, Fits fits) {
  return static_cast<std::size_t>(std::ranges::count_if(strays, fits)) >= strays.size() - strays.size() / 16;
}

}  // namespace

std::optional<std::string_view> mistaken_formula(const Operation& operation, const std::vector<OperandTrial>& trials) {
  const Strays strays = normal_strays(trials);
  if (strays.size() < std::max<std::size_t>(std::ranges::count_if(trials, has_normal_result) / 8, least_strays))
    return std::nullopt;
  for (const Formula& formula : formulas) {
    // The declared formula fits a kernel that is more exact than its declared steps, which is no such mistake.
    if (formula.operands != arity(operation.op()) || formula.text == formula_text(operation.op())) continue;
    const auto fits = [&](const OperandTrial* trial) {
      return gives_stray(operation, *trial, formula.compute(operation.values(trial->operands)));
    };
    if (fits_nearly_all(strays, fits)) return formula.text;
  }
  return std::nullopt;
}

std::optional<std::string_view> step_rounded_by_chance(const Operation& operation,
                                                       const std::vector<OperandTrial>& trials) {
  const Strays strays = normal_strays(trials);
  if (strays.size() < least_strays) return std::nullopt;
  const Op op = operation.op();
  const Format& to = operation.signature.to;
  // The steps are the operands, and then the product.
  for (std::size_t step = 0; step < arity(op) + (is_fused(op) ? 1 : 0); ++step) {
    const auto under = [&](Rule rule) {
      return [&, rule](const OperandTrial* trial) {
        Values values = operation.values(trial->operands);
        if (step == arity(op))
          return gives_stray(operation, *trial, sum(rounded(product(values[0], values[1]), to, rule), values[2]));
        values.at(step) = rounded(values.at(step), to, rule);
        return gives_stray(operation, *trial, evaluate(op, values));
      };
    };
    const auto either_way = [&](const OperandTrial* trial) {
      return under(Rule::fastest)(trial) || under(Rule::ceiling)(trial);
    };
    const auto is_enough = [&](Rule rule) { return fits_nearly_all(strays, under(rule)); };
    if (fits_nearly_all(strays, either_way) &&
        std::ranges::none_of(std::array{Rule::fastest, Rule::ceiling, Rule::even, Rule::fast}, is_enough))
      return step == arity(op) ? "the product x * x2" : operand_names.at(step);
  }
  return std::nullopt;
}

}  // namespace sraudit
