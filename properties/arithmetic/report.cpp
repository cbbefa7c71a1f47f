#include <sraudit/properties/arithmetic/report.hpp>

#include <sraudit/properties/arithmetic/strays.hpp>

namespace sraudit {
namespace {

Bias measured_bias(const OperationState& state) {
  const std::vector<OperandTrial>& all = state.trials.all;
  Bias bias;
  if (const auto& mean = state.mean) {
    bias.mean = to_rational(mean->bias).fraction();
    if (const auto& sample = mean->sample) {
      const double shift = to_double(mean->bias - mean->up);
      bias = {.mean = to_double(mean->bias),
              .estimated = true,
              .mean_interval = Bounds{sample->interval.low + shift, sample->interval.high + shift}};
    }
  }
  std::optional<Measurement> worst;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].counted || all[i].stray || all[i].target.region != Region::normal) continue;
    const Measurement one = state.cases.measure(i, *all[i].counted);
    if (!worst || magnitude(one.bias) > magnitude(worst->bias)) worst = one;
  }
  if (!worst || state.evidence == Evidence::sampled) return bias;
  // Rounded up to 64 bits, so that an error a hair below 1/4 reads as 1/4.
  const Wide size = up_count<Wide>(Rule::ceiling, 64, magnitude(worst->bias), fixed_bits);
  bias.worst = Rational::dyadic(static_cast<SignedWide>(size), -64).fraction();
  return bias;
}

}  // namespace

Inputs normal_inputs(const Trials& trials) {
  Wide positions = 0;
  for (const OperandTrial& trial : trials.all) positions |= trial.target.region == Region::normal ? trial.target.v : 0;
  if (static_cast<std::uint64_t>(positions << 8) != 0) return real_inputs;
  return dropping_bits(64 - std::countr_zero(static_cast<std::uint64_t>(positions >> (fixed_bits - 64))));
}

RegionReport report_normal_range(const OperationState& state, const Diagnosis& diagnosis) {
  const OperationFit& normal = diagnosis.normal;
  RegionReport report{.region = std::string(name_of(Region::normal)), .bias = measured_bias(state)};
  const std::optional<OperationModel>& model = diagnosis.blames_first_rounding() ? diagnosis.cause : normal.plain;
  if (model && (normal.is_sure || model->first)) report.behaves_as = model->describe(state.operation.op());
  if (!normal.plain || !normal.is_sure || !normal.plain->last.is_stochastic_rule()) return report;
  const Behaviour& last = normal.plain->last;
  const bool is_ideal = last.kind == Behaviour::Kind::ideal;
  const Inputs inputs = normal_inputs(state.trials);
  report.identified = {is_ideal ? "ideal" : std::string(rule_name(last.rule.rule)),
                       is_ideal ? inputs.dropped.value_or(most_random_bits) : last.rule.bits};
  report.on_signed_values = last.rule.on_signed_values;
  if (const auto home = state.cases.home; home && state.cases.layouts[*home])
    report.layout = state.cases.layouts[*home]->describe(report.identified->bits);
  if (state.operation.reading.first.steps != 0 || is_ideal) return report;
  const BiasCauses causes = bias_causes(last.rule, inputs);
  report.bias = {.mean = mean_bias(last.rule, inputs).fraction(),
                 .worst = worst_bias(last.rule, inputs).fraction(),
                 .limited_random_bits = causes.limited_random_bits.fraction(),
                 .limited_precision_inputs = causes.limited_precision_inputs.fraction(),
                 .derived = state.evidence == Evidence::sampled};
  return report;
}

std::set<std::pair<Region, Verdict>> seen_by_region(const OperationState& state, CheckId id) {
  const std::vector<OperandTrial>& all = state.trials.all;
  std::set<std::pair<Region, Verdict>> seen;
  const auto add = [&](std::size_t trial, Verdict verdict) { seen.emplace(all[trial].target.region, verdict); };
  const bool is_of_odds = id == CheckId::probability || id == CheckId::variance;
  const bool is_of_results = std::ranges::count(stray_checks, id) > 0;
  for (std::size_t i = 0; i < all.size() && (is_of_odds || is_of_results || id == CheckId::symmetry); ++i) {
    const OperandTrial& trial = all[i];
    if (is_of_results && check_judging(trial.target) == id) add(i, trial.stray ? Verdict::fail : Verdict::pass);
    if (is_of_results || !trial.target.inexact() || (id == CheckId::symmetry && !trial.mirror)) continue;
    // A trial that only looks wrong in the search was not confirmed.
    const bool is_wrong = is_of_odds && (trial.stray || (trial.counted && state.looks_wrong(i)));
    add(i, is_wrong ? Verdict::fail : trial.stray || state.looks_wrong(i) ? Verdict::inconclusive : Verdict::pass);
  }
  if (is_of_odds) {
    for (const Measurement& failed : state.refuting) add(failed.index, Verdict::fail);
  }
  if (id == CheckId::probability && state.cases.misplaced) add(state.cases.misplaced->probe.x, Verdict::fail);
  if (id == CheckId::symmetry && state.asymmetry) add(state.asymmetry->one.index, Verdict::fail);
  if (id == CheckId::mean_bias && state.mean)
    add(state.trials.even_gap.back(), state.mean_refuted ? Verdict::fail : Verdict::pass);
  return seen;
}

}  // namespace sraudit
