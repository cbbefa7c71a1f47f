#include <sraudit/properties/arithmetic/strays.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ranges>
#include <sraudit/properties/arithmetic/mistakes.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

struct Named {
  Cause id;
  /// Completes "the kernel ...".
  std::string text;

  auto operator<=>(const Named&) const = default;
};

Target with_flushed_operands(const Operation& operation, const OperandTrial& trial) {
  return operation.target(evaluate(operation.op(), operation.values(trial.operands, true), operation.reading.first));
}

bool gives_zero(const Operation& operation, const OperandTrial& trial) {
  const Decoded got = operation.read(trial.stray->y);
  return got.kind == Class::finite && got.rank == 0;
}

bool may_carry(const Format& to, const Target& target) {
  const Rank fraction = low_mask(to.fraction_bits);
  return !to.is_fixed() && fraction > 0 && target.inexact() && (target.floor & fraction) == fraction;
}

bool loses_carry(const Operation& operation, const OperandTrial& trial) {
  const Format& to = operation.signature.to;
  return may_carry(to, trial.target) &&
         operation.read(trial.stray->y).rank == trial.target.floor - low_mask(to.fraction_bits);
}

/// A flush or a lost carry is named only if it accounts for most of the trials on which it alone would show.
StrayCauses detect_causes(const OperationState& state) {
  const Operation& operation = state.operation;
  int for_results = 0;
  int for_operands = 0;
  int for_carry = 0;
  for (const OperandTrial& trial : state.trials.all) {
    const Target flushed = with_flushed_operands(operation, trial);
    if (trial.target.region == Region::subnormal && flushed.floor > 0)
      for_results += trial.stray && gives_zero(operation, trial) ? 1 : -1;
    if (trial.has_subnormal_operand && operation.judge(trial.target, flushed.down) == Outcome::stray &&
        (trial.target.region != Region::subnormal || flushed.floor > 0))
      for_operands += trial.stray && operation.judge(flushed, trial.stray->y) != Outcome::stray ? 1 : -1;
    if (may_carry(operation.signature.to, trial.target) && trial.target.v > certain / 4)
      for_carry += trial.stray && loses_carry(operation, trial) ? 1 : -1;
  }
  return {for_results > 0, for_operands > 0, for_carry > 0};
}

Named cause_outside_range(const OperationState& state, const OperandTrial& trial) {
  if (trial.target.region == Region::nan) {
    if (std::ranges::count(state.operation.values(trial.operands), Class::nan, &Exact::kind) > 0)
      return {"nan-result", "loses NaN"};
    return {"invalid-operation", "gives a number for an invalid operation"};
  }
  if (trial.target.region == Region::infinite)
    return {"infinity-result", "gives no overflow where the exact result is infinite"};
  if (trial.target.region == Region::below_range)
    return {"below-range", "gives a result below the range a value that the contract does not allow"};
  return {"wrong-overflow", state.cases.options.contract.overflow ? "does not overflow as declared"
                                                                  : "gives no overflow past the largest value"};
}

Named cause_within_range(const Target& target, const Decoded& got) {
  if (got.kind == Class::nan) return {"nan-in-range", "gives NaN for results within the range"};
  if (got.kind != Class::finite) return {"infinity-in-range", "gives infinity for results within the range"};
  if (got.rank == 0 && target.floor == 0) return {"zero-sign", "gives zero the wrong sign"};
  if (got.negative != target.negative && got.rank > 0) return {"wrong-sign", "changes the sign"};
  if (target.v == 0) return {"moves-representable", "moves results that are representable"};
  return {"wrong-result", "gives results that are not neighbors of the exact one"};
}

Named cause_of(const OperationState& state, const Diagnosis& diagnosis, const StrayCauses& known,
               const OperandTrial& trial) {
  const Operation& operation = state.operation;
  const Format& to = operation.signature.to;
  const Target& target = trial.target;
  const Decoded got = operation.read(trial.stray->y);
  if (diagnosis.mistaken)
    return {"other-formula", fmt::format("computes {} and not {}", *diagnosis.mistaken, formula_text(operation.op()))};
  if (got.kind == Class::invalid)
    return {"invalid-code", fmt::format("gives results that are not values of {}", to.name)};
  if (target.flushed) return {"no-flush", "does not flush to zero as declared"};
  if (known.flushes_results && gives_zero(operation, trial) && target.region == Region::subnormal)
    return {"flushes-results", "flushes subnormal results to zero"};
  if (known.flushes_operands && trial.has_subnormal_operand &&
      operation.judge(with_flushed_operands(operation, trial), trial.stray->y) != Outcome::stray)
    return {"flushes-inputs", "flushes subnormal operands to zero"};
  if (!target.in_range()) return cause_outside_range(state, trial);
  if (known.chance_step)
    return {"rounds-twice", fmt::format("first rounds {} to {}, now up and now down, so that it rounds twice",
                                        *known.chance_step, to.name)};
  if (known.loses_carry && got.kind == Class::finite && loses_carry(operation, trial))
    return {"lost-carry", "loses the carry from the fraction into the exponent"};
  return cause_within_range(target, got);
}

std::string allowed_results(const CaseSet& cases, const Target& target) {
  if (target.region == Region::nan) return "NaN";
  if (target.region == Region::below_range)
    return "the lowest value, or NaN if the format has one and the contract allows it";
  std::string down = name_result(cases, target.down);
  if (target.in_range()) return target.up == target.down ? down : down + " or " + name_result(cases, target.up);
  if (target.region == Region::overflow && cases.options.contract.overflow) return down;
  return target.region == Region::just_past ? down + " or an overflow" : "an overflow result";
}

std::size_t simplest_of(const OperationState& state, std::span<const std::size_t> trials) {
  return std::ranges::min(trials, {}, [&](std::size_t i) { return state.cases.intricacy(i); });
}

Finding stray_finding(const OperationState& state, const Named& cause, std::span<const std::size_t> trials) {
  const std::size_t witness = simplest_of(state, trials);
  const OperandTrial& trial = state.trials.all[witness];
  Finding finding = wrong_result(state.cases, cause.id, cause.text,
                                 {state.cases.numbered(witness), trial.stray->source, trial.stray->y},
                                 allowed_results(state.cases, trial.target));
  set_extent(state.cases, trials, finding);
  return finding;
}

}  // namespace

void set_extent(const OperationCases& cases, std::span<const std::size_t> touched, Finding& finding) {
  Extent extent;
  std::set<int> distances;
  std::set<bool> signs;
  std::set<bool> subtractions;
  for (const std::size_t i : touched) {
    const OperandTrial& trial = cases.trials.all[i];
    const bool is_regular = trial.target.in_range() && trial.target.region != Region::zero;
    extent.add(trial.target.region, trial.target.negative,
               trial.target.is_special() || trial.target.region == Region::zero ? std::nullopt
                                                                                : std::optional(trial.exponent));
    if (is_regular)
      distances.insert(std::abs(trial.distance)), signs.insert(trial.target.negative),
          subtractions.insert(trial.subtracts);
  }
  extent.cover(finding);
  if (cases.options.at || touched.empty()) return;
  std::vector<std::string> parts{
      fmt::format("{}", fmt::join(std::set(finding.regions.begin(), finding.regions.end()), ", "))};
  if (!finding.exponents.empty()) parts.push_back("result exponents " + ranges_text(finding.exponents));
  if (signs.size() == 1) parts.emplace_back(*signs.begin() ? "negative results" : "positive results");
  if (is_additive(cases.operation.op()) && !signs.empty()) {
    parts.push_back("exponent differences " + ranges_text({distances.begin(), distances.end()}));
    if (subtractions.size() == 1)
      parts.emplace_back(*subtractions.begin() ? "magnitudes that are subtracted" : "magnitudes that are added");
  }
  finding.extent = fmt::format("seen on {} of {} sets of operands: {}", count_text(touched.size()),
                               count_text(cases.trials.all.size()), fmt::join(parts, "; "));
}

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
  const std::vector<OperandTrial>& all = state.trials.all;
  for (const CheckId id : stray_checks) state.card[id].findings.clear(), state.card[id].fails_with_another = false;
  if (!state.trials.has_strays()) return {};

  StrayCauses known = diagnosis.is_mostly_wrong ? StrayCauses{} : detect_causes(state);
  if (!diagnosis.mistaken && !diagnosis.blames_first_rounding())
    known.chance_step = step_rounded_by_chance(state.operation, all);
  std::map<Named, std::map<CheckId, std::vector<std::size_t>>> groups;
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
    Finding& finding = state.card[home].findings.emplace_back(stray_finding(state, cause, trials));
    if (cause.id == Cause("flushes-results") || cause.id == Cause("flushes-inputs")) finding.accept = "--flush-to-zero";
    if (diagnosis.mistaken) finding.fix = "check --op, and the order and signs of the operands";
    for (const auto& broken : by_check | std::views::drop(1)) state.card[broken.first].follow(home);
  }
  return known;
}

void report_diagnosed_strays(const OperationState& state, const Diagnosis& diagnosis,
                             std::span<const std::size_t> trials, bool is_named) {
  if (trials.empty()) return;
  const auto check_of_trial = [&](std::size_t i) { return check_judging(state.trials.all[i].target); };
  const CheckId home = is_named ? CheckId::probability : check_of_trial(simplest_of(state, trials));
  for (const std::size_t i : trials) {
    if (check_of_trial(i) != home) state.card[check_of_trial(i)].follow(home);
  }
  if (is_named) return;
  Finding finding =
      stray_finding(state, {diagnosis.cause->cause(), diagnosis.describe_cause(state.operation.op())}, trials);
  advise(state.cases, *diagnosis.cause, true, finding);
  state.card[home].findings.push_back(std::move(finding));
}

}  // namespace sraudit
