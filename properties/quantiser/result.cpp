#include <sraudit/properties/quantiser/result.hpp>

#include <fmt/ranges.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/contract/ranges.hpp>
#include <sraudit/properties/findings/merge.hpp>
#include <sraudit/properties/findings/summary.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

using enum CheckId;

/// The check of the cast under the pin, with that of the blocks.
Check with_blocks(Check cast, Check blocks) {
  // What goes wrong under every scale is told best by the cast, so the blocks add only their inputs, and what they can
  // name.
  std::erase_if(blocks.findings, [&](const Finding& finding) {
    constexpr std::array<Cause, 5> unnamed{"wrong-result", "moves-representable", "wrong-probability", "tiny-inputs",
                                           "wrong-overflow"};
    if (cast.findings.empty() || std::ranges::none_of(unnamed, [&](Cause cause) { return cause.is(finding.cause); }))
      return false;
    absorb(cast.findings.front(), finding);
    return true;
  });
  if (blocks.verdict == Verdict::fail && !blocks.findings.empty()) blocks.summary.clear();
  if (cast.verdict != Verdict::not_applicable && cast.verdict == blocks.verdict && blocks.findings.empty()) {
    const bool is_less_sure =
        cast.verdict == Verdict::pass && blocks.evidence == Evidence::sampled && cast.evidence > blocks.evidence;
    blocks.regions = cast.regions;
    blocks.summary = cast.summary;
    if (is_less_sure)
      blocks.summary +=
          fmt::format("{}under the scale 1, and sampled under others", cast.summary.empty() ? "counted " : " ");
    if (cast.verdict == Verdict::fail) return cast;
  }
  return merge_checks({{std::move(cast), std::move(blocks)}});
}

/// Whether all inputs of some findings are within a few binades of those of others, as the elements of a block are.
bool lie_beside(const std::vector<Finding>& findings, const std::vector<Finding>& others) {
  std::set<int> known;
  for (const Finding& other : others) known.insert(other.exponents.begin(), other.exponents.end());
  const auto is_near = [&](int exponent) {
    return known.empty() || known.lower_bound(exponent - 8) != known.upper_bound(exponent + 8);
  };
  return std::ranges::all_of(findings, [&](const Finding& one) { return std::ranges::all_of(one.exponents, is_near); });
}

/// Binomial tests need independent draws, and a wrong result says more than a wrong probability.
BlockVerdicts without_consequences(const BlockProber& prober, BlockVerdicts verdicts, const Result& cast) {
  const bool calls_repeat = prober.session.population() && cast.check("lanes").findings.empty() &&
                            cast.check("streams").verdict == Verdict::fail;
  if (calls_repeat && verdicts.failed(lanes)) verdicts.statuses[lanes].findings.clear();
  const std::vector<Finding>& measured = cast.check("lanes").findings;
  if (verdicts.failed(lanes) && !measured.empty()) {
    // The blocks name it best, and the cast has measured how far it reaches.
    Finding& finding = verdicts.statuses[lanes].findings.front();
    std::tie(finding.accept, finding.matters) = std::tie(measured.front().accept, measured.front().matters);
  }
  if (!verdicts.statuses.contains(probability)) return verdicts;
  const bool shares_draws = (verdicts.failed(lanes) && measured.empty()) || !prober.session.can_bound() ||
                            prober.session.independence().calls == Independence::Calls::sharing;
  for (const CheckId id : {probability, mean_bias}) {
    if (!verdicts.statuses.contains(id)) continue;
    Status& status = verdicts.statuses[id];
    if (shares_draws) {
      status = {.covered = status.covered, .unresolved = needs_independence};
    } else if (status.failed() && verdicts.failed(neighbors) &&
               lie_beside(status.findings, verdicts.statuses[neighbors].findings)) {
      status = {.covered = status.covered, .fails_with_another = true, .summary = follows_from_strays};
    }
  }
  return verdicts;
}

std::string describe_scheme(const BlockProber& prober) {
  const Scheme& scheme = prober.calls.scheme;
  if (scheme.is_given())
    return fmt::format("a given {} scale{}", scheme.scale.name, scheme.has_zero_point ? " and zero point" : "");
  const auto [height, width] = scheme.sides();
  const std::string sharers = width == Port::whole_axis    ? "the elements of a row"
                              : height == Port::whole_axis ? "the elements of a column"
                              : height > 1                 ? fmt::format("{} x {} elements", height, width)
                                                           : fmt::format("{} elements", width);
  std::string text = fmt::format("{} share a scale in {}{}", sharers, scheme.scale.name,
                                 scheme.has_tensor_scale ? ", beside a tensor scale"
                                 : scheme.has_zero_point ? ", and a zero point"
                                                         : "");
  if (scheme.needs_matrix()) return text;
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
  result.range = ranges_in_words(prober.calls.options.contract, prober.calls.scheme.is_given());
  if (!verdicts.refused.empty())
    result.covered.refused +=
        fmt::format("{}{}", result.covered.refused.empty() ? "" : ", ", fmt::join(verdicts.refused, ", "));
  result.provenance["output"] = prober.calls.signature.output == Output::code ? "code" : "value";
  if (!contract.scale_rule.empty()) result.contract += ", under the scale rule " + contract.scale_rule;
  if (contract.may_clip) result.contract += ", clipping";
  if (verdicts.statuses.contains(probability) && verdicts.statuses.at(probability).covered &&
      prober.session.card[probability].covered != Evidence::sampled)
    result.coverage = has_cast ? fmt::format("sampled; under the scale 1, {}", result.coverage) : "sampled";
  result.facts.insert(result.facts.begin(), verdicts.facts.begin(), verdicts.facts.end());
  result.facts.insert(result.facts.begin(), {"scaling", describe_scheme(prober)});
  result.figures.insert(result.figures.begin(), verdicts.figures.begin(), verdicts.figures.end());
  if (!has_cast) result.regions.clear(), result.identified.reset(), result.bias = {};
  for (RuledOut& bound : result.ruled_out) bound.where += ", under the scale 1";
  if (result.check("probability").verdict == Verdict::fail) result.ruled_out.clear();
}

/// Where a first rounding explains the cast's probabilities, it may explain what is wrong under other scales too. An
/// offer is kept only if an audit under it bears it out.
void offer_intermediate(const CastSession& session, Result& result) {
  if (!session.home || !session.ledger[*session.home].fitting || result.check("probability").verdict != Verdict::fail)
    return;
  const auto explains = [&](const char* name) {
    return std::ranges::any_of(*session.ledger[*session.home].fitting, [&](std::size_t place) {
      const Behaviour& behaviour = session.behaviours[place];
      return behaviour.kind == Behaviour::Kind::rounded_first && behaviour.amount == parse_format(name).precision();
    });
  };
  const std::array names{"bfloat16", "binary16", "binary32"};
  const auto* name = std::ranges::find_if(names, explains);
  if (name == names.end()) return;
  for (const CheckId id : {neighbors, exact_values, probability, mean_bias}) {
    for (Finding& finding : check_of(result, id).findings) finding.accept = fmt::format("--intermediate {}", *name);
  }
}

/// Lanes of cvt.rs depend on each other so rarely that how far that reaches cannot be measured.
void offer_shared_lanes(const BlockProber& prober, Result& result) {
  if (prober.calls.signature.randomness.has_words() || prober.session.options.contract.dependent_within > 0) return;
  for (Finding& finding : check_of(result, lanes).findings) {
    if (finding.accept.empty() && Cause("shared-draws").is(finding.cause) &&
        std::abs(finding.correlation.value_or(1)) < 0.25)
      finding.accept = "--dependent-within 3";
  }
}

/// The probes gave a seed, from which the words were drawn.
void describe_lanes(const Contract& contract, Result& result) {
  Check& apart = check_of(result, streams);
  if (apart.verdict != Verdict::fail)
    apart = {apart.id, Verdict::not_applicable, apart.evidence, "the caller supplies the randomness"};
  for (Finding& finding : check_of(result, lanes).findings) {
    // It is offered only if it holds.
    finding.accept = contract.shares_bits ? "" : "--shared-bits";
    finding.fix = "give each slot bits of its own, from a wider word if need be, and each group its own word";
  }
  result.notes.emplace_back(
      "The words were drawn at random, so probabilities are sampled. A seed stands for a call's words.");
}

/// The probes gave values of the intermediate format.
void describe_intermediate(const BlockProber& prober, Result& result) {
  const Format& source = prober.calls.kernel.signature().from;
  result.from = source.name;
  result.contract += fmt::format(
      ", after {} rounded to {}",
      prober.calls.options.contract.intermediate_how.empty() ? "x and its scaling are" : "x is", prober.from().name);
  result.provenance["intermediate"] = prober.from().name;
  for (Check& check : result.checks) {
    for (Finding& finding : check.findings) {
      if (!finding.witness || finding.witness->code.empty()) continue;
      finding.witness->code = source.hex(prober.calls.intake.widened(std::stoull(finding.witness->code, nullptr, 16)));
      finding.replay = prober.session.options.command;
    }
  }
  result.notes.push_back(
      fmt::format("Inputs are named by their nearest value in {}, and lie within its range. Unless it decides a scale, "
                  "each was given "
                  "almost half way to a neighbor of that value.",
                  prober.from().name));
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
      fmt::format("A finding that names no block was made in blocks whose {} {}, under {}.",
                  prober.pin->other ? fmt::format("inputs run from {} to", prober.from().describe(*prober.pin->other))
                                    : "largest input is",
                  prober.from().describe(prober.pin->x), name_scaling(prober, prober.pin->scaling)));
  if (prober.session.hidden_after != 0 &&
      std::ranges::any_of(stray_checks, [&](CheckId id) { return has_findings(check_of(cast, id)); })) {
    note += fmt::format(" The index of a wrong result leaves that input out, and so counts {} to a block.",
                        prober.calls.block - 1);
  }
}

}  // namespace

Part quantiser_result(const BlockProber& prober, const BlockVerdicts& verdicts) {
  const CastSession& session = prober.session;
  Part part = summarize(session, &session);
  Result& result = part.result;
  const BlockVerdicts own = without_consequences(prober, verdicts, result);
  Check& arrangement = check_of(result, batch);
  if (own.failed(lanes) && arrangement.verdict == Verdict::fail && prober.calls.signature.randomness.has_words())
    arrangement = {arrangement.id, Verdict::fail, arrangement.evidence, "follows from lanes"};
  for (const CheckId id : own.preferred) {
    if (own.failed(id)) check_of(result, id) = {.verdict = Verdict::not_applicable};
  }
  for (Finding& finding : check_of(result, exact_values).findings) {
    if (prober.to().is_fixed() && finding.fix.empty()) finding.fix = floor_first;
  }
  explain_pin(prober, result);
  for (const auto& [id, status] : own.statuses)
    check_of(result, id) = with_blocks(check_of(result, id), conclude(session, session.card, id, status));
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
  const Signature& kernel = prober.calls.kernel.signature();
  result.random = kernel.randomness.name();
  offer_shared_lanes(prober, result);
  if (kernel.shape.lanes > 1) describe_lanes(session.options.contract, result);
  if (prober.calls.options.contract.intermediate) {
    describe_intermediate(prober, result);
  } else {
    offer_intermediate(session, result);
  }
  result.settle();
  return part;
}

Part merge_outputs(const Part& first, Part second) {
  const std::string where = "in the second output, ";
  for (Check& check : second.result.checks) {
    if (!check.summary.empty()) check.summary.insert(0, where);
  }
  const std::array parts{first, std::move(second)};
  Part merged = merge_parts(parts, parts[0], [&](Finding& finding, const std::vector<int>& outputs) {
    if (outputs.front() == 1) finding.message.insert(0, where);
  });
  std::vector<Fact>& facts = merged.result.facts;
  for (Fact fact : parts[1].result.facts) {
    const auto same = std::ranges::find(facts, fact.id, &Fact::id);
    if (same != facts.end() && (same->value == fact.value || fact.id != "scale-rule")) continue;
    fact.text.insert(0, where);
    facts.push_back(std::move(fact));
  }
  return merged;
}

}  // namespace sraudit::quantiser
