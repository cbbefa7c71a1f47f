#include <sraudit/properties/arithmetic/findings.hpp>

#include <fmt/format.h>
#include <sraudit/properties/arithmetic/report.hpp>
#include <sraudit/properties/arithmetic/strays.hpp>
#include <sraudit/properties/arithmetic/witness.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <utility>

namespace sraudit {
namespace {

/// The reference's probability, free of the sticky bit that `Target` holds it with.
Rational exact_reference(const OperationState& state, const OperandTrial& trial) {
  const Operation& operation = state.operation;
  if (state.session.reference.rule || operation.reading.first.steps != 0 || trial.target.flushed ||
      operation.op() == Op::sqrt)
    return to_rational(state.reference(trial));
  const Values values = operation.values(trial.operands);
  const auto [left, right] = addends(operation.op(), values);
  const Rational exact = is_additive(operation.op()) ? left.rational() + right.rational()
                         : operation.op() == Op::div ? values[0].rational() / values[1].rational()
                                                     : evaluate(operation.op(), values).rational();
  const Rank floor = trial.target.floor;
  return probability({operation.signature.to.magnitude(floor), operation.signature.to.magnitude(floor + 1)},
                     exact.abs());
}

/// The trials with a wrong probability that the diagnosed cause explains, or those that it does not.
std::vector<std::size_t> wrong_trials(const OperationState& state, const Diagnosis& diagnosis, bool explained) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < state.trials.all.size(); ++i) {
    const OperandTrial& trial = state.trials.all[i];
    if (trial.stray || !state.looks_wrong(i)) continue;
    if ((diagnosis.cause && diagnosis.cause->explains(state.operation, trial)) == explained) found.push_back(i);
  }
  return found;
}

/// "up to 1/4", or "about 0.25".
std::string error_text(const OperationState& state, const Measurement& failed, std::span<const std::size_t> trials) {
  Fixed largest = magnitude(failed.error);
  if (failed.sample) return "about " + estimate_text(to_double(largest));
  for (const std::size_t i : trials) {
    const OperandTrial& trial = state.trials.all[i];
    if (trial.counted) largest = std::max(largest, magnitude(*trial.counted - state.reference(trial)));
  }
  return "up to " + share_text(to_rational(largest));
}

/// `model` is the diagnosed cause if `is_cause`, and otherwise any that fits results of the same kind.
Finding probability_finding(const OperationState& state, const Diagnosis& diagnosis, const Measurement& failed,
                            const std::optional<OperationModel>& model, bool is_cause) {
  const Session& session = state.session;
  const Operation& operation = state.operation;
  const OperandTrial& trial = state.trials.all[failed.index];
  const std::vector<std::size_t> touched = wrong_trials(state, diagnosis, is_cause);
  const auto is_low = [&](std::size_t i) { return kind_of_result(state.trials.all[i]) == ResultKind::below_normal; };
  const bool are_low = !session.options.at && !touched.empty() && std::ranges::all_of(touched, is_low);
  const std::string what = is_cause ? diagnosis.describe_cause(operation.op())
                           : model  ? model->describe(operation.op())
                                    : "goes up with the wrong probability";
  const Rational due = exact_reference(state, trial);

  Finding finding = finding_about(session, state.trials, failed.index, touched);
  finding.message = fmt::format("{}the kernel {}: off by {}{}", are_low ? "below the normal range, " : "", what,
                                error_text(state, failed, touched),
                                session.reference.rule ? " from " + session.reference.name() : "");
  finding.expected = fmt::format(
      "{} should give {} with probability {}", operation.name(trial.operands), name_result(session, trial.target.up),
      due < 1 && 1 - due < Rational::power_of_two(-20) ? "1 - " + share_text(1 - due) : share_text(due));
  finding.observed = "it does so " + describe_frequency(session, failed);
  if (const auto up = !failed.sample ? failed.up : model ? model->probability(operation, trial) : std::nullopt) {
    finding.observed += fmt::format(": a bias of {} of a gap{}", signed_share_text(to_rational(*up) - due),
                                    failed.sample ? ", as derived from that cause" : "");
  }
  if (model) advise(session, *model, is_cause, finding);
  return finding;
}

/// Returns whether a finding names the diagnosed cause.
bool report_probabilities(OperationState& state, const Diagnosis& diagnosis, const StrayCauses& strays) {
  Status& status = state.session.status(CheckId::probability);
  bool is_named = false;
  for (const Measurement& failed : state.refuting) {
    const OperandTrial& trial = state.trials.all[failed.index];
    const bool is_low = kind_of_result(trial) == ResultKind::below_normal;
    if (diagnosis.cause && diagnosis.cause->explains(state.operation, trial)) {
      if (!std::exchange(is_named, true))
        status.findings.push_back(probability_finding(state, diagnosis, failed, diagnosis.cause, true));
    } else if (diagnosis.is_mostly_wrong || strays.spoil(trial)) {
      fail_with_another(status, follows_from_strays);
    } else if (status.findings.empty() || (is_named && is_low)) {
      const auto is_alike = [](const OperandTrial& other) {
        return kind_of_result(other) == ResultKind::below_normal && !other.stray;
      };
      const auto own = is_low && !state.session.options.at ? fit_models(state, is_alike).plain : std::nullopt;
      status.findings.push_back(probability_finding(state, diagnosis, failed, own, false));
    }
  }
  return is_named;
}

Finding layout_finding(const OperationState& state) {
  const Session& session = state.session;
  const auto [i, word] = *state.misplaced;
  const OperandTrial& trial = state.trials.all[i];
  const Target& target = trial.target;
  const Layout& layout = *session.declared_layout(target.negative);
  const bool up = layout.goes_up(state.declared_count(trial), word);
  Finding finding = finding_about(session, state.trials, i, {}, Source{word});
  finding.message =
      fmt::format("the kernel does not follow {} on {}", session.reference.name(), layout.describe(most_random_bits));
  finding.expected = fmt::format("{} should give {}", state.operation.name(trial.operands),
                                 name_result(session, up ? target.up : target.down));
  finding.observed =
      fmt::format("{} it gives {}", name_source(session, {word}), name_result(session, up ? target.down : target.up));
  return finding;
}

Finding symmetry_finding(const OperationState& state) {
  const auto& [one, other] = *state.asymmetry;
  const auto name = [&](const Measurement& of) { return state.operation.name(state.trials.all[of.index].operands); };
  Finding finding = finding_about(state.session, state.trials, one.index);
  finding.message = "a result and its negative go away from zero with different probabilities";
  finding.expected = fmt::format("{} goes away from zero {}", name(one), describe_frequency(state.session, one));
  finding.observed = fmt::format("{} does so {}", name(other), describe_frequency(state.session, other));
  return finding;
}

std::string_view direction_of(const Rational& error) { return error < 0 ? "toward zero" : "away from zero"; }

Finding measured_mean_finding(const OperationState& state, const Diagnosis& diagnosis) {
  const Session& session = state.session;
  const Rational error = to_rational(state.mean->error);
  const OperandTrial& inside = state.trials.all[state.trials.even_gap[1]];
  const std::string size = state.mean->sample ? "about " + estimate_text(error.to_double()) : signed_share_text(error);
  return {
      .message = fmt::format("{} of a gap, {}{}", size, direction_of(error),
                             diagnosis.cause ? ": the kernel " + diagnosis.cause->describe(state.operation.op()) : ""),
      .witness = witness_of(session, inside.operands),
      .expected = fmt::format("{} evenly spaced results from {} to {} should have no mean error, to {}",
                              count_text(state.trials.even_gap.size()), name_result(session, inside.target.down),
                              name_result(session, inside.target.up), session.reference.mean_tolerance.text()),
      .observed = "it is " + size};
}

/// A rule's mean is known, where the even gap is too coarse to show it. Counts are certain; a rule that was named from
/// draws counts only beside a failed probability.
std::optional<Finding> derived_mean_finding(const OperationState& state, const OperationFit& normal) {
  const Reference& reference = state.session.reference;
  if (!normal.plain || !normal.is_sure || (state.evidence == Evidence::sampled && state.refuting.empty()))
    return std::nullopt;
  const Behaviour& last = normal.plain->last;
  if (last.kind != Behaviour::Kind::rule || !last.is_stochastic_rule()) return std::nullopt;
  const Inputs inputs = normal_inputs(state.trials);
  const Rational error = mean_bias(last.rule.on_magnitudes(false), inputs) -
                         (reference.rule ? mean_bias(reference.rule->on_magnitudes(false), inputs) : 0);
  if (!reference.mean_tolerance.exceeded_by(to_fixed(error))) return std::nullopt;
  const std::string size = signed_share_text(error);
  return Finding{
      .message = fmt::format("{} of a gap, {}: the kernel {}", size, direction_of(error), last.describe()),
      .expected = "results that fill a gap evenly should have no mean error, to " + reference.mean_tolerance.text(),
      .observed = fmt::format("it is {}, as derived from the rule", size)};
}

void report_mean(const OperationState& state, const Diagnosis& diagnosis) {
  Status& status = state.session.status(CheckId::mean_bias);
  const auto is_stray = [&](std::uint32_t i) { return state.trials.all[i].stray.has_value(); };
  if (!status.applicable) return;
  if (state.mean_refuted && std::ranges::any_of(state.trials.even_gap, is_stray))
    return fail_with_another(status, follows_from_strays);
  std::optional<Finding> finding =
      state.mean_refuted ? measured_mean_finding(state, diagnosis) : derived_mean_finding(state, diagnosis.normal);
  if (!finding) return;
  finding->replay = state.session.options.command;
  if (diagnosis.cause) advise(state.session, *diagnosis.cause, true, *finding), finding->fix.clear();
  status.findings.push_back(std::move(*finding));
}

}  // namespace

void report_findings(OperationState& state, const Diagnosis& diagnosis) {
  const StrayCauses strays = report_strays(state, diagnosis);
  const bool is_named = report_probabilities(state, diagnosis, strays);
  report_diagnosed_strays(state, diagnosis, strays.diagnosed, is_named);
  Status& status = state.session.status(CheckId::probability);
  if (state.misplaced && !status.failed()) status.findings.push_back(layout_finding(state));
  if (state.asymmetry) state.session.status(CheckId::symmetry).findings.push_back(symmetry_finding(state));
  report_mean(state, diagnosis);
}

}  // namespace sraudit
