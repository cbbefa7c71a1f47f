#include <sraudit/properties/arithmetic/strays.hpp>

#include <fmt/format.h>
#include <sraudit/properties/arithmetic/mistakes.hpp>
#include <sraudit/properties/arithmetic/witness.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {
namespace {

struct Cause {
  /// Completes "the kernel ...".
  std::string text;
  bool is_flush = false;

  auto operator<=>(const Cause&) const = default;
};

void follow_check(Session& session, CheckId id, CheckId cause) {
  if (id == cause) return;
  fail_with_another(session.status(id),
                    fmt::format("follows from {}", all_checks()[static_cast<std::size_t>(cause)].id));
}

Target with_flushed_operands(const Operation& operation, const OperandTrial& trial) {
  return operation.target(evaluate(operation.op(), operation.values(trial.operands, true), operation.reading.first));
}

/// A flush is named only if it accounts for most of the trials on which it alone would show.
StrayCauses detect_flushes(const OperationState& state) {
  const Operation& operation = state.operation;
  int for_results = 0;
  int for_operands = 0;
  for (const OperandTrial& trial : state.trials.all) {
    const Target flushed = with_flushed_operands(operation, trial);
    if (trial.target.region == Region::subnormal && flushed.floor > 0)
      for_results += trial.stray && operation.read(trial.stray->y).rank == 0 ? 1 : -1;
    if (trial.has_subnormal_operand && operation.judge(trial.target, flushed.down) == Outcome::stray &&
        (trial.target.region != Region::subnormal || flushed.floor > 0))
      for_operands += trial.stray && operation.judge(flushed, trial.stray->y) != Outcome::stray ? 1 : -1;
  }
  return {for_results > 0, for_operands > 0};
}

std::string cause_outside_range(const OperationState& state, const OperandTrial& trial) {
  if (trial.target.region == Region::nan) {
    const Values values = state.operation.values(trial.operands);
    return std::ranges::count(values, Class::nan, &Exact::kind) > 0 ? "loses NaN"
                                                                    : "gives a number for an invalid operation";
  }
  if (trial.target.region == Region::infinite) return "gives no overflow where the exact result is infinite";
  if (trial.target.region == Region::below_range)
    return "gives a result below the range a value that the contract does not allow";
  return state.session.options.contract.overflow ? "does not overflow as declared"
                                                 : "gives no overflow past the largest value";
}

std::string cause_within_range(const Format& to, const Target& target, const Decoded& got) {
  if (got.kind != Class::finite)
    return fmt::format("gives {} for results within the range", got.kind == Class::nan ? "NaN" : "infinity");
  if (got.rank == 0 && target.floor == 0) return "gives zero the wrong sign";
  const Rank fraction = low_mask(to.fraction_bits);
  if (!to.is_fixed() && fraction > 0 && target.v != 0 && (target.floor & fraction) == fraction &&
      got.rank == target.floor - fraction)
    return "loses the carry from the fraction into the exponent";
  return target.v == 0 ? "moves results that are representable"
                       : "gives results that are not neighbors of the exact one";
}

Cause cause_of(const OperationState& state, const Diagnosis& diagnosis, const StrayCauses& known,
               const OperandTrial& trial) {
  const Operation& operation = state.operation;
  const Format& to = operation.signature.to;
  const Target& target = trial.target;
  const Decoded got = operation.read(trial.stray->y);
  if (diagnosis.mistaken)
    return {fmt::format("computes {} and not {}", *diagnosis.mistaken, formula_text(operation.op()))};
  if (got.kind == Class::invalid) return {fmt::format("gives results that are not values of {}", to.name)};
  if (target.flushed) return {"does not flush to zero as declared"};
  if (known.flushes_results && got.kind == Class::finite && got.rank == 0 && target.region == Region::subnormal)
    return {"flushes subnormal results to zero", true};
  if (known.flushes_operands && trial.has_subnormal_operand &&
      operation.judge(with_flushed_operands(operation, trial), trial.stray->y) != Outcome::stray)
    return {"flushes subnormal operands to zero", true};
  if (!target.in_range()) return {cause_outside_range(state, trial)};
  if (known.chance_step)
    return {fmt::format("first rounds {} to {}, now up and now down, so that it rounds twice", *known.chance_step,
                        to.name)};
  return {cause_within_range(to, target, got)};
}

std::string allowed_results(const Session& session, const Target& target) {
  if (target.region == Region::nan) return "NaN";
  if (target.region == Region::below_range)
    return "the lowest value, or NaN if the format has one and the contract allows it";
  std::string down = name_result(session, target.down);
  if (target.in_range()) return target.up == target.down ? down : down + " or " + name_result(session, target.up);
  if (target.region == Region::overflow && session.options.contract.overflow) return down;
  return target.region == Region::just_past ? down + " or an overflow" : "an overflow result";
}

std::size_t simplest_of(const OperationState& state, std::span<const std::size_t> trials) {
  return std::ranges::min(trials, {}, [&](std::size_t i) { return state.intricacy(i); });
}

Finding stray_finding(const OperationState& state, const std::string& cause, std::span<const std::size_t> trials) {
  const Session& session = state.session;
  const std::size_t witness = simplest_of(state, trials);
  const OperandTrial& trial = state.trials.all[witness];
  Finding finding = finding_about(session, state.trials, witness, trials, trial.stray->source);
  finding.message = "the kernel " + cause;
  finding.expected =
      fmt::format("{} should give {}", state.operation.name(trial.operands), allowed_results(session, trial.target));
  finding.observed =
      fmt::format("{} it gives {}", name_source(session, trial.stray->source), name_result(session, trial.stray->y));
  return finding;
}

}  // namespace

bool StrayCauses::spoil(const OperandTrial& trial) const {
  return chance_step || (flushes_results && kind_of_result(trial) == ResultKind::below_normal) ||
         (flushes_operands && trial.has_subnormal_operand);
}

CheckId check_judging(const Target& target) {
  if (target.is_special()) return CheckId::specials;
  if (!target.in_range()) return CheckId::overflow;
  return target.v == 0 && !target.flushed ? CheckId::exact_values : CheckId::neighbors;
}

StrayCauses report_strays(const OperationState& state, const Diagnosis& diagnosis) {
  Session& session = state.session;
  const std::vector<OperandTrial>& all = state.trials.all;
  for (const CheckId id : stray_checks)
    session.status(id).findings.clear(), session.status(id).fails_with_another = false;
  if (!state.trials.has_strays()) return {};

  StrayCauses known = diagnosis.is_mostly_wrong ? StrayCauses{} : detect_flushes(state);
  if (!diagnosis.mistaken && !diagnosis.blames_first_rounding())
    known.chance_step = step_rounded_by_chance(state.operation, all);
  std::map<Cause, std::map<CheckId, std::vector<std::size_t>>> groups;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].stray) continue;
    if (diagnosis.blames_first_rounding() && diagnosis.cause->explains(state.operation, all[i])) {
      known.diagnosed.push_back(i);
    } else {
      groups[cause_of(state, diagnosis, known, all[i])][check_judging(all[i].target)].push_back(i);
    }
  }
  for (const auto& [cause, by_check] : groups) {
    const auto& [home, trials] = *by_check.begin();
    Finding& finding = session.status(home).findings.emplace_back(stray_finding(state, cause.text, trials));
    if (cause.is_flush) finding.accept = "--flush-to-zero";
    if (diagnosis.mistaken) finding.fix = "check --op, and the order and signs of the operands";
    for (const auto& broken : by_check) follow_check(session, broken.first, home);
  }
  return known;
}

void report_diagnosed_strays(const OperationState& state, const Diagnosis& diagnosis,
                             std::span<const std::size_t> trials, bool is_named) {
  if (trials.empty()) return;
  const auto check_of_trial = [&](std::size_t i) { return check_judging(state.trials.all[i].target); };
  const CheckId home = is_named ? CheckId::probability : check_of_trial(simplest_of(state, trials));
  for (const std::size_t i : trials) follow_check(state.session, check_of_trial(i), home);
  if (is_named) return;
  Finding finding = stray_finding(state, diagnosis.describe_cause(state.operation.op()), trials);
  advise(state.session, *diagnosis.cause, true, finding);
  state.session.status(home).findings.push_back(std::move(finding));
}

}  // namespace sraudit
