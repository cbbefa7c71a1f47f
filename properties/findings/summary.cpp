#include <sraudit/properties/findings/summary.hpp>

#include <sraudit/properties/contract/ranges.hpp>
#include <sraudit/properties/findings/contract_text.hpp>
#include <sraudit/properties/findings/provenance.hpp>

namespace sraudit {
namespace {

/// The region that stands for this one in the table.
Region column_of(Region region) {
  if (region == Region::zero) return Region::near_zero;
  if (region == Region::just_past || region == Region::below_range) return Region::overflow;
  return region == Region::infinite ? Region::nan : region;
}

std::string column_name(Region column) {
  return column == Region::overflow ? "out of range"
         : column == Region::nan    ? "NaN, infinity"
                                    : std::string(name_of(column));
}

/// Where a judged check failed, and where it held. Empty for one that is not about particular inputs.
std::vector<RegionVerdict> region_verdicts(const CaseSet& cases, const Check& check, const Status& status,
                                           bool is_settled) {
  if (check.verdict != Verdict::pass && check.verdict != Verdict::fail) return {};
  std::map<Region, Verdict> columns;
  for (auto [region, verdict] : status.regions) {
    if (check.verdict == Verdict::pass) verdict = Verdict::pass;
    if (verdict == Verdict::pass && check.verdict == Verdict::fail && !is_settled) verdict = Verdict::inconclusive;
    Verdict& column = columns.try_emplace(column_of(region), verdict).first->second;
    if (severity(verdict) > severity(column)) column = verdict;
  }
  for (const Area& area : cases.avoided) {
    const auto column = columns.find(column_of(area.region));
    if (column != columns.end() && column->second == Verdict::pass) column->second = Verdict::inconclusive;
  }
  std::vector<RegionVerdict> regions;
  regions.reserve(columns.size());
  for (const auto& [column, verdict] : columns) regions.push_back({column_name(column), verdict, check.evidence});
  // A failure that is not placed belongs to the check as a whole.
  if (std::ranges::count(regions, check.verdict, &RegionVerdict::verdict) == 0) regions.clear();
  return regions;
}

}  // namespace

Check conclude(const CaseSet& cases, const Scorecard& card, CheckId id, const Status& status) {
  const bool is_sampled = !cases.signature.randomness.has_words() || id == CheckId::accumulation;
  Check check{std::string(name_of(id)), Verdict::inconclusive,
              status.covered.value_or(is_sampled ? Evidence::sampled : Evidence::probed), status.summary,
              status.findings};
  for (Finding& finding : check.findings) {
    if (finding.replay.empty()) finding.replay = cases.options.command;
  }
  if (status.failed()) {
    check.verdict = Verdict::fail;
  } else if (!status.applicable) {
    check.verdict = Verdict::not_applicable;
  } else if (status.covered && status.unresolved.empty()) {
    check.verdict = Verdict::pass;
  } else {
    check.summary = status.unresolved.empty() ? card.stopped : status.unresolved;
  }
  return check;
}

Check variance_from(const Check& neighbors, const Check& probability) {
  const bool by_neighbors = neighbors.verdict == Verdict::fail ||
                            (probability.verdict == Verdict::pass && neighbors.verdict == Verdict::inconclusive);
  const Check& cause = by_neighbors ? neighbors : probability;
  return {"variance", cause.verdict, cause.evidence, cause.verdict == Verdict::pass ? "" : "follows from " + cause.id};
}

Part summarize(const CaseSet& cases, const Scorecard& card, const Prober* prober) {
  const Signature& signature = cases.signature;
  Part part{.result = {.from = signature.from.name,
                       .to = signature.to.name,
                       .random = signature.randomness.name(),
                       .contract = describe_contract(cases),
                       .coverage = card.coverage,
                       .ruled_out = card.ruled_out,
                       .notes = card.notes,
                       .operation = std::string(name_of(signature.shape.op)),
                       .matches = card.matches,
                       .facts = card.facts,
                       .figures = card.figures,
                       .covered = card.covered,
                       .range = ranges_in_words(cases.options.contract, signature.shape.op == Op::quantise)},
            .alpha_spent = card.alarms.spent()};
  Result& result = part.result;
  for (std::size_t place = 0; place < all_checks.size(); ++place) {
    const auto id = static_cast<CheckId>(place);
    Check check = conclude(cases, card, id, card[id]);
    if (id == CheckId::variance) {
      check = variance_from(check_of(result, CheckId::neighbors), check_of(result, CheckId::probability));
      if (!card[id].summary.empty()) check.summary += ": " + card[id].summary;
    }
    const Status& basis = card[id == CheckId::variance ? CheckId::probability : id];
    check.regions = region_verdicts(cases, check, card[id], basis.covered && basis.unresolved.empty());
    result.checks.push_back(std::move(check));
  }
  if (card[CheckId::probability].failed()) result.ruled_out.clear();
  if (prober != nullptr) {
    result.kernel = prober->kernel.name();
    result.evaluations = prober->evaluations();
    part.threads = prober->threads;
    part.budget = prober->budget;
    add_provenance(result, cases.options, &prober->kernel);
  }
  result.settle();
  return part;
}

}  // namespace sraudit
