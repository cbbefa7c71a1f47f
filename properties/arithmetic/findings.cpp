#include <sraudit/properties/arithmetic/findings.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/arithmetic/report.hpp>
#include <sraudit/properties/arithmetic/strays.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <utility>

namespace sraudit {
namespace {

/// The reference's probability, free of the sticky bit that `Target` holds it with.
Rational exact_reference(const OperationState& state, const OperandTrial& trial) {
  const Operation& operation = state.operation;
  if (state.cases.reference.rule || operation.reading.first.steps != 0 || trial.target.flushed ||
      operation.op() == Op::sqrt)
    return to_rational(state.cases.due(trial));
  const Values values = operation.values(trial.operands);
  const auto [left, right] = addends(operation.op(), values);
  const Rational exact = is_additive(operation.op()) ? left.rational() + right.rational()
                         : operation.op() == Op::div ? values[0].rational() / values[1].rational()
                                                     : evaluate(operation.op(), values).rational();
  const Rank floor = trial.target.floor;
  return probability({operation.signature.to.magnitude(floor), operation.signature.to.magnitude(floor + 1)},
                     exact.abs());
}

/// "up to 1/4", or "about 0.25".
std::string error_text(const OperationState& state, const Measurement& failed, std::span<const std::size_t> trials) {
  Fixed largest = magnitude(failed.error);
  if (failed.sample) return "about " + estimate_text(to_double(largest));
  for (const std::size_t i : trials) {
    const OperandTrial& trial = state.trials.all[i];
    if (trial.counted) largest = std::max(largest, magnitude(*trial.counted - state.cases.due(trial)));
  }
  return "up to " + share_text(to_rational(largest));
}

/// `model` is the diagnosed cause if `is_cause`, and otherwise any that fits the trials that it touches.
Finding probability_finding(const OperationState& state, const Diagnosis& diagnosis, const Measurement& failed,
                            std::span<const std::size_t> touched, const std::optional<OperationModel>& model,
                            bool is_cause) {
  const OperationCases& cases = state.cases;
  const Operation& operation = state.operation;
  const OperandTrial& trial = state.trials.all[failed.index];
  const auto is_low = [&](std::size_t i) { return kind_of_result(state.trials.all[i]) == ResultKind::below_normal; };
  const bool are_low = !cases.options.at && !touched.empty() && std::ranges::all_of(touched, is_low);
  const std::string what = is_cause ? diagnosis.describe_cause(operation.op())
                           : model  ? model->describe(operation.op())
                                    : "goes up with the wrong probability";
  const Rational due = exact_reference(state, trial);

  Finding finding = wrong_probability(cases, model ? model->cause() : Cause("wrong-probability"),
                                      fmt::format("{}the kernel {}", are_low ? "below the normal range, " : "", what),
                                      error_text(state, failed, touched), cases.numbered(failed.index), failed, due);
  set_extent(cases, touched, finding);
  if (const auto up = !failed.sample ? failed.up : model ? model->probability(operation, trial) : std::nullopt) {
    finding.observed += fmt::format(": a bias of {} of a gap{}", signed_share_text(to_rational(*up) - due),
                                    failed.sample ? ", as derived from that cause" : "");
  }
  if (model) advise(cases, *model, is_cause, finding);
  return finding;
}

/// Wrong trials that the diagnosis leaves open, and may have one cause.
struct Cluster {
  std::vector<std::size_t> trials;
  std::optional<OperationModel> model;
};

/// A sign and a binade of the results.
using Spot = std::pair<bool, int>;
Spot spot_of(const OperandTrial& trial) { return {trial.target.negative, trial.exponent}; }

/// The spots that are wrong in several trials, and in none go both ways.
std::set<Spot> deterministic_spots(const OperationState& state, std::span<const std::size_t> wrong) {
  std::map<Spot, int> votes;
  for (const std::size_t i : wrong) ++votes[spot_of(state.trials.all[i])];
  for (const OperandTrial& trial : state.trials.all) {
    const bool goes_both_ways =
        trial.counted ? *trial.counted % certain != 0 : trial.ups > 0 && trial.ups < trial.draws;
    if (goes_both_ways && !trial.stray) votes.erase(spot_of(trial));
  }
  std::set<Spot> spots;
  for (const auto& [spot, count] : votes) {
    if (count >= 4) spots.insert(spot);
  }
  return spots;
}

/// Those that leave nothing to chance, those below the normal range, each run of binades that has a model of its own,
/// and first all others.
std::vector<Cluster> clusters_of(OperationState& state, std::vector<std::size_t> wrong) {
  const std::vector<OperandTrial>& all = state.trials.all;
  std::vector<Cluster> clusters(1);
  // Makes a cluster of the wrong trials of a part, if they have a model or need none.
  const auto take = [&](const auto& is_in, bool needs_model) {
    const auto covers = [&](const OperandTrial& trial) { return !trial.stray && is_in(trial); };
    Cluster cluster;
    std::ranges::copy_if(wrong, std::back_inserter(cluster.trials), [&](std::size_t i) { return covers(all[i]); });
    if (cluster.trials.size() < (needs_model ? 4U : 1U)) return false;
    if (!state.cases.options.at) cluster.model = fit_models(state, covers).plain;
    if (needs_model && !cluster.model) return false;
    std::erase_if(wrong, [&](std::size_t i) { return covers(all[i]); });
    clusters.push_back(std::move(cluster));
    return true;
  };
  const auto is_low = [](const OperandTrial& trial) { return kind_of_result(trial) == ResultKind::below_normal; };
  const std::set<Spot> fixed = deterministic_spots(state, wrong);
  const auto is_fixed = [&](const OperandTrial& trial) { return fixed.contains(spot_of(trial)); };
  // A kernel with few random bits leaves nothing to chance far below the smallest value either.
  const auto is_plain = [&](std::size_t i) { return is_fixed(all[i]) && all[i].target.floor > 0; };
  if (std::ranges::any_of(wrong, is_plain)) {
    const auto is_alike = [&](const OperandTrial& trial) {
      return is_fixed(trial) ||
             (trial.target.floor == 0 && trial.counted == 0 && state.looks_wrong(&trial - all.data()));
    };
    if (!take(is_alike, true))
      take([&](const OperandTrial& trial) { return is_fixed(trial) && trial.target.floor > 0; }, true);
  }
  take(is_low, false);

  std::ranges::stable_sort(wrong, {}, [&](std::size_t i) { return all[i].exponent; });
  std::vector<std::pair<int, int>> runs;
  for (const std::size_t i : wrong) {
    if (runs.empty() || all[i].exponent > runs.back().second + 4) runs.emplace_back(all[i].exponent, 0);
    runs.back().second = all[i].exponent;
  }
  for (const std::pair<int, int>& run : runs) {
    const auto is_in = [&](const OperandTrial& trial) {
      return !is_low(trial) && trial.exponent >= run.first && trial.exponent <= run.second;
    };
    if (runs.size() <= 4) take(is_in, true);
  }
  clusters.front().trials = std::move(wrong);
  return clusters;
}

/// One of the trials that was confirmed, or else one whose count, or whose draws, leave no doubt.
std::optional<Measurement> witness_among(const OperationState& state, std::span<const std::size_t> trials) {
  for (const Measurement& failed : state.refuting) {
    if (std::ranges::count(trials, failed.index) > 0) return failed;
  }
  for (const std::size_t i : trials) {
    const OperandTrial& trial = state.trials.all[i];
    if (trial.counted && trials.size() >= 4) return state.cases.measure(i, *trial.counted);
    Cell cell = state.cell(i, 0);
    cell.draws = trial.draws, cell.ups = trial.ups;
    if (!trial.counted && cell.score() >= 2 * evident_cell)
      return cell.measurement(state.cases, std::log(state.cases.options.alpha));
  }
  return std::nullopt;
}

/// Returns whether a finding names the diagnosed cause.
bool report_probabilities(OperationState& state, const Diagnosis& diagnosis, const StrayCauses& strays) {
  Status& status = state.card[CheckId::probability];
  if (state.refuting.empty()) return false;
  std::vector<std::size_t> explained;
  std::vector<std::size_t> open;
  std::set<Spot> astray;
  for (const OperandTrial& trial : state.trials.all) {
    if (trial.stray) astray.insert(spot_of(trial));
  }
  for (std::size_t i = 0; i < state.trials.all.size(); ++i) {
    const OperandTrial& trial = state.trials.all[i];
    const bool is_confirmed = std::ranges::count(state.refuting, i, &Measurement::index) > 0;
    if (!is_confirmed && (trial.stray || !state.looks_wrong(i))) continue;
    if (diagnosis.cause && diagnosis.cause->explains(state.operation, trial)) {
      explained.push_back(i);
    } else if (!trial.stray && !diagnosis.mistaken && !(diagnosis.is_mostly_wrong && astray.contains(spot_of(trial))) &&
               !strays.spoil(trial)) {
      open.push_back(i);
    } else if (is_confirmed) {
      status.follow(follows_from_strays);
    }
  }
  const auto named = witness_among(state, explained);
  if (named) status.findings.push_back(probability_finding(state, diagnosis, *named, explained, diagnosis.cause, true));
  for (const Cluster& cluster : clusters_of(state, open)) {
    if (const auto failed = witness_among(state, cluster.trials))
      status.findings.push_back(probability_finding(state, diagnosis, *failed, cluster.trials, cluster.model, false));
  }
  return named.has_value();
}

/// The witnesses of an asymmetry, and the trials that are wrong while their mirrors are right.
std::vector<std::size_t> unlike_their_mirrors(const OperationState& state) {
  std::set<std::size_t> unlike{state.asymmetry->one.index, state.asymmetry->other.index};
  for (std::size_t i = 0; i < state.trials.all.size(); ++i) {
    const OperandTrial& trial = state.trials.all[i];
    if (trial.mirror && trial.counted && !trial.stray && state.looks_wrong(i) && !state.looks_wrong(*trial.mirror))
      unlike.insert({i, *trial.mirror});
  }
  return {unlike.begin(), unlike.end()};
}

std::string_view direction_of(const Rational& error) { return error < 0 ? "toward zero" : "away from zero"; }

Finding measured_mean_finding(const OperationState& state, const Diagnosis& diagnosis) {
  const OperationCases& cases = state.cases;
  const Rational error = to_rational(state.mean->error);
  const OperandTrial& inside = state.trials.all[state.trials.even_gap[1]];
  const std::string size = state.mean->sample ? "about " + estimate_text(error.to_double()) : signed_share_text(error);
  return {
      .cause = diagnosis.cause ? diagnosis.cause->cause() : Cause("wrong-probability"),
      .message = fmt::format("{} of a gap, {}{}", size, direction_of(error),
                             diagnosis.cause ? ": the kernel " + diagnosis.cause->describe(state.operation.op()) : ""),
      .witness = witness_of(cases.signature, inside.operands),
      .expected = fmt::format("{} evenly spaced results from {} to {} should have no mean error, to {}",
                              count_text(state.trials.even_gap.size()), name_result(cases, inside.target.down),
                              name_result(cases, inside.target.up), cases.reference.mean_tolerance.text()),
      .observed = "it is " + size};
}

/// A rule's mean is known, where the even gap is too coarse to show it. Counts are certain; a rule that was named from
/// draws counts only beside a failed probability.
std::optional<Finding> derived_mean_finding(const OperationState& state, const OperationFit& normal) {
  const Reference& reference = state.cases.reference;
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
      .cause = last.cause(),
      .message = fmt::format("{} of a gap, {}: the kernel {}", size, direction_of(error), last.describe()),
      .expected = "results that fill a gap evenly should have no mean error, to " + reference.mean_tolerance.text(),
      .observed = fmt::format("it is {}, as derived from the rule", size)};
}

void report_mean(const OperationState& state, const Diagnosis& diagnosis) {
  Status& status = state.card[CheckId::mean_bias];
  const auto is_stray = [&](std::uint32_t i) { return state.trials.all[i].stray.has_value(); };
  if (state.cases.options.at) return;
  if (state.mean_refuted && std::ranges::any_of(state.trials.even_gap, is_stray))
    return status.follow(follows_from_strays);
  std::optional<Finding> finding =
      state.mean_refuted ? measured_mean_finding(state, diagnosis) : derived_mean_finding(state, diagnosis.normal);
  if (!finding) return;
  // The mean is that of normal results near 1.
  finding->regions = {std::string(name_of(Region::normal))};
  finding->exponents = {state.trials.even_gap.empty() ? 0 : state.trials.all[state.trials.even_gap.back()].exponent};
  if (diagnosis.cause) advise(state.cases, *diagnosis.cause, true, *finding), finding->fix.clear();
  status.findings.push_back(std::move(*finding));
}

}  // namespace

void report_findings(OperationState& state, const Diagnosis& diagnosis) {
  const StrayCauses strays = report_strays(state, diagnosis);
  const bool is_named = report_probabilities(state, diagnosis, strays);
  report_diagnosed_strays(state, diagnosis, strays.diagnosed, is_named);
  Status& status = state.card[CheckId::probability];
  if (state.cases.misplaced && !status.failed())
    status.findings.push_back(misplaced_result(state.cases, *state.cases.misplaced));
  if (const auto& pair = state.asymmetry) {
    state.card.add(CheckId::symmetry, asymmetry(state.cases, state.cases.numbered(pair->one.index),
                                                state.cases.numbered(pair->other.index), *pair));
    set_extent(state.cases, unlike_their_mirrors(state), state.card[CheckId::symmetry].findings.back());
  }
  report_mean(state, diagnosis);
}

}  // namespace sraudit
