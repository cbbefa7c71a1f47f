#include <sraudit/properties/quantiser/result.hpp>

#include <fmt/format.h>
#include <sraudit/properties/checks/summary.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

using enum CheckId;

void follow(Check& check, std::string_view cause) {
  check = {check.id, Verdict::fail, check.evidence, fmt::format("follows from {}", cause)};
}

void merge(Check& check, const Status& own, bool is_preferred, const std::string& stopped) {
  const bool cast_has_none = check.verdict == Verdict::not_applicable;
  if (cast_has_none)
    check.summary.clear(), check.regions.clear(), check.evidence = own.covered.value_or(Evidence::probed);
  if (own.failed()) {
    // What goes wrong under every scale is told best by the cast.
    if (check.verdict == Verdict::fail && !is_preferred) return;
    check = {check.id, Verdict::fail, own.covered.value_or(Evidence::probed), own.findings.empty() ? own.summary : "",
             own.findings};
  } else if (check.verdict != Verdict::fail && (!own.covered || !own.unresolved.empty())) {
    check.verdict = Verdict::inconclusive;
    check.summary = own.unresolved.empty() ? stopped : own.unresolved;
  } else if (cast_has_none) {
    check.verdict = Verdict::pass;
    check.summary = own.summary;
  } else if (check.verdict == Verdict::pass && check.evidence > *own.covered && *own.covered == Evidence::sampled) {
    check.evidence = Evidence::sampled;
    check.summary +=
        fmt::format("{}under the scale 1, and sampled under others", check.summary.empty() ? "counted " : " ");
  }
}

/// Binomial tests need independent draws, and a wrong result says more than a wrong probability.
BlockVerdicts without_consequences(const BlockProber& prober, BlockVerdicts verdicts, const Result& cast) {
  const bool calls_repeat = !prober.session.independence.calls && cast.check("lanes").verdict != Verdict::fail;
  if (calls_repeat && verdicts.failed(lanes)) verdicts.statuses[lanes].findings.clear();
  if (!verdicts.statuses.contains(probability)) return verdicts;
  const bool has_wrong_results =
      verdicts.failed(neighbors) && verdicts.statuses[neighbors].findings.front().accept.empty();
  const bool shares_draws = verdicts.failed(lanes) || !prober.session.independence.is_full();
  for (const CheckId id : {probability, mean_bias}) {
    if (!verdicts.statuses.contains(id)) continue;
    Status& status = verdicts.statuses[id];
    if (shares_draws) {
      status = {.covered = status.covered, .unresolved = "no bound can be set on the bias until draws are independent"};
    } else if (status.failed() &&
               (has_wrong_results || (verdicts.failed(neighbors) && !status.findings.front().accept.empty()))) {
      status = {.covered = status.covered, .fails_with_another = true, .summary = follows_from_strays};
    }
  }
  return verdicts;
}

std::string describe_scheme(const BlockProber& prober) {
  const Scheme& scheme = prober.calls.scheme;
  if (scheme.is_given())
    return fmt::format("a given {} scale{}", scheme.scale.name, scheme.has_zero_point ? " and zero point" : "");
  std::string text = fmt::format("{} elements share a scale in {}{}", scheme.block, scheme.scale.name,
                                 scheme.has_tensor_scale ? ", beside a tensor scale" : "");
  for (const BlockFormat& named : block_formats()) {
    if (named.element == prober.to().name && named.scale == scheme.scale.name && named.size == scheme.block &&
        named.has_tensor_scale == scheme.has_tensor_scale)
      return fmt::format("{}: {}", named.name, text);
  }
  return text;
}

void describe(const BlockProber& prober, const BlockVerdicts& verdicts, Result& result) {
  const Contract& contract = prober.session.options.contract;
  const bool has_cast = prober.pin && prober.pin->is_unit() && !result.coverage.empty();
  result.operation = name_of(prober.calls.signature.shape.op);
  result.random = prober.calls.signature.randomness.name();
  result.provenance["output"] = prober.calls.signature.output == Output::code ? "code" : "value";
  if (!contract.scale_rule.empty()) result.contract += ", under the scale rule " + contract.scale_rule;
  if (contract.may_clip) result.contract += ", clipping";
  if (verdicts.statuses.contains(probability) && verdicts.statuses.at(probability).covered &&
      !result.coverage.starts_with("sampled"))
    result.coverage = has_cast ? fmt::format("sampled; under the scale 1, {}", result.coverage) : "sampled";
  result.facts.insert(result.facts.begin(), verdicts.facts.begin(), verdicts.facts.end());
  result.facts.insert(result.facts.begin(), {"scaling", describe_scheme(prober)});
  result.figures.insert(result.figures.begin(), verdicts.figures.begin(), verdicts.figures.end());
  if (!has_cast) result.regions.clear(), result.identified.reset(), result.bias = {};
  for (RuledOut& bound : result.ruled_out) bound.where += ", under the scale 1";
  if (result.check("probability").verdict == Verdict::fail) result.ruled_out.clear();
}

/// The cast's findings are true of blocks that hold the pin, and count the elements beside it.
void explain_pin(const BlockProber& prober, Result& cast) {
  const auto has_findings = [](const Check& check) { return !check.findings.empty(); };
  if (!prober.pin || std::ranges::none_of(cast.checks, has_findings)) return;
  if (prober.calls.scheme.is_given()) {
    cast.notes.push_back(
        fmt::format("A finding that names no scale was made under {}.", name_scaling(prober, prober.pin->scaling)));
    return;
  }
  std::string& note = cast.notes.emplace_back(
      fmt::format("A finding that names no block was made in blocks whose largest input is {}, under {}.",
                  prober.from().describe(prober.pin->x), name_scaling(prober, prober.pin->scaling)));
  if (!prober.session.signature.randomness.has_offset) {
    note += fmt::format(" Its indices, lengths and distances leave that input out, so they count {} to a block.",
                        prober.calls.block - 1);
  }
}

}  // namespace

Result quantiser_result(const BlockProber& prober, const BlockVerdicts& verdicts) {
  Result result = summarize(prober.session);
  const BlockVerdicts own = without_consequences(prober, verdicts, result);
  Check& arrangement = check_of(result, batch);
  if (own.failed(lanes) && arrangement.verdict == Verdict::fail && prober.calls.signature.randomness.has_words())
    follow(arrangement, "lanes");
  for (const CheckId id : own.preferred) {
    if (own.failed(id)) check_of(result, id).findings.clear();
  }
  for (Finding& finding : check_of(result, exact_values).findings) {
    if (prober.to().is_fixed() && finding.fix.empty()) finding.fix = floor_first;
  }
  explain_pin(prober, result);
  for (const auto& [id, status] : own.statuses)
    merge(check_of(result, id), status, own.preferred.contains(id), prober.session.stopped);
  // No run under one scale speaks for every input under all of them.
  for (Check& check : result.checks) {
    check.evidence = std::min(check.evidence, Evidence::probed);
    for (RegionVerdict& region : check.regions) region.evidence = std::min(region.evidence, check.evidence);
  }

  Check& spread = check_of(result, variance);
  const Check due = variance_from(check_of(result, neighbors), check_of(result, probability));
  if (spread.verdict != due.verdict) spread = {spread.id, due.verdict, due.evidence, due.summary};
  spread.evidence = due.evidence;
  describe(prober, own, result);
  result.settle();
  return result;
}

Result merge_outputs(Result first, const Result& second) {
  for (std::size_t i = 0; i < first.checks.size(); ++i) {
    Check& check = first.checks[i];
    const Check& other = second.checks.at(i);
    if (severity(other.verdict) > severity(check.verdict))
      check = {check.id, other.verdict, other.evidence,
               other.summary.empty() ? "" : "in the second output, " + other.summary};
    for (Finding finding : other.findings) {
      if (std::ranges::count(check.findings, finding.message, &Finding::message) > 0) continue;
      finding.message = "in the second output, " + finding.message;
      check.findings.push_back(std::move(finding));
    }
  }
  for (Fact fact : second.facts) {
    const auto same = std::ranges::find(first.facts, fact.id, &Fact::id);
    if (same != first.facts.end() && (same->value == fact.value || fact.id != "scale-rule")) continue;
    fact.text = "in the second output, " + fact.text;
    first.facts.push_back(std::move(fact));
  }
  std::ranges::copy_if(second.notes, std::back_inserter(first.notes),
                       [notes = first.notes](const std::string& note) { return std::ranges::count(notes, note) == 0; });
  first.evaluations += second.evaluations;
  first.provenance["alpha_spent"] = fmt::format(
      "{:.6g}", std::stod(first.provenance.at("alpha_spent")) + std::stod(second.provenance.at("alpha_spent")));
  first.settle();
  return first;
}

}  // namespace sraudit::quantiser
