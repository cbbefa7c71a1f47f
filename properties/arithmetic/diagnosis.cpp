#include <sraudit/properties/arithmetic/diagnosis.hpp>

#include <fmt/ranges.h>
#include <sraudit/properties/arithmetic/mistakes.hpp>

namespace sraudit {
namespace {

bool is_normal(const OperandTrial& trial) { return kind_of_result(trial) == ResultKind::normal; }

/// The widest fit is tried first, so that one cause is named once.
OperationFit widest_fit(OperationState& state, const Diagnosis& so_far) {
  OperationFit fit = fit_models(state, [](const OperandTrial&) { return true; });
  if (!fit) fit = so_far.normal;
  if (!fit && !so_far.is_mostly_wrong)
    fit = fit_models(state, [](const OperandTrial& trial) { return is_normal(trial) && !trial.stray; });
  return fit ? fit : fit_models(state, is_normal, true);
}

/// Whether code is known to make that rounding.
bool is_usual(const FirstRounding& first) {
  using enum FirstRounding::Mode;
  return first.mode == sticky || (first.mode == nearest && !is_bare_precision(first.format));
}

}  // namespace

Diagnosis Diagnosis::of_strays(const OperationState& state) {
  Diagnosis found{mistaken_formula(state.operation, state.trials.all)};
  int balance = 0;
  for (const OperandTrial& trial : state.trials.all) balance += !is_normal(trial) ? 0 : trial.stray ? 1 : -1;
  found.is_mostly_wrong = found.mistaken || balance > 0;
  return found;
}

Diagnosis Diagnosis::of(OperationState& state) {
  Diagnosis found = of_strays(state);
  found.normal = fit_models(state, is_normal);
  if (found.mistaken || (state.refuting.empty() && !state.trials.has_strays())) return found;
  const OperationFit fit = widest_fit(state, found);
  if (!fit.plain || !fit.rounding || !fit.plain->last.is_stochastic_rule()) {
    found.cause = fit.plain ? fit.plain : fit.rounding;
    return found;
  }
  // A rule is the plainer account.
  found.cause = fit.plain, found.twin = fit.rounding;
  if (is_usual(*fit.rounding->first)) std::swap(found.cause, found.twin);
  return found;
}

std::string Diagnosis::describe_cause(Op op) const {
  return cause->describe(op) + (twin ? fmt::format(" (the same as if it {})", twin->describe(op)) : "");
}

void advise(const CaseSet& cases, const OperationModel& model, bool is_everywhere, Finding& finding) {
  const bool has_rule = model.last.kind == Behaviour::Kind::rule && model.last.is_stochastic_rule();
  std::vector<std::string> flags;
  if (model.first) {
    const int needed = cases.signature.to.precision() + 16;
    finding.fix =
        (model.first->steps & FirstRounding::product) != 0
            ? fmt::format("fuse the product with the sum, as fma does, in {} bits or more", needed)
            : fmt::format("round only once: keep each step exact, or the final result to {} bits or more", needed);
    flags.push_back(flag_of(cases.signature, *model.first));
  } else if (!cases.reference.rule) {
    finding.fix = has_rule ? "use 16 random bits or more, with as many bits of the exact result" : model.last.fix(0);
  }
  if (has_rule) flags.push_back("--expect " + model.last.rule.name());
  if (is_everywhere) finding.accept = fmt::format("{}", fmt::join(flags, " "));
}

}  // namespace sraudit
