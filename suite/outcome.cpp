#include <sraudit/suite/outcome.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/adapters/shape.hpp>
#include <sraudit/suite/deviation.hpp>

namespace sraudit {
namespace {

using Known = std::vector<const KnownDeviation*>;

/// The findings of a failed check that the suite does not know of. They are put first.
std::span<const Finding> news_of(Check& check, const Known& known) {
  const auto is_new = [&](const Finding& finding) {
    return std::ranges::none_of(known, [&](const KnownDeviation* one) { return covers(*one, check, finding); });
  };
  const auto others = std::ranges::stable_partition(check.findings, is_new);
  return {check.findings.begin(), check.verdict == Verdict::fail ? others.begin() : check.findings.begin()};
}

}  // namespace

void settle(SuiteCase& one, const Known& known) {
  using enum SuiteCase::Outcome;
  Result& result = one.result.value();
  const bool is_scaled = result.operation == name_of(Op::quantise) || result.operation == name_of(Op::block);
  bool fails = false;
  bool is_stale = false;
  bool is_open = false;
  bool failure_is_known = false;
  for (Check& check : result.checks) {
    const std::span<const Finding> news = news_of(check, known);
    const bool is_news = !news.empty();
    for (const Finding& finding : news)
      result.facts.push_back(
          {"uncovered", fmt::format("{}: {}", check.id, keys_for(finding, is_scaled)), finding.cause});
    bool is_expected = false;
    for (const KnownDeviation* deviation : known) {
      // It is left out, so that no report shows a new cause as expected.
      const bool occurred = occurs(*deviation, check);
      if (is_news || (deviation->check.empty() ? !occurred : deviation->check != check.id)) continue;
      one.deviations.push_back({check.id, deviation->reason, occurred});
      is_expected = is_expected || occurred;
      // A check that reached no verdict does not show that a fault is gone.
      is_stale = is_stale || (!occurred && check.verdict != Verdict::inconclusive);
    }
    fails = fails || is_news;
    // `variance` has no verdict of its own.
    is_open = is_open || (check.verdict == Verdict::inconclusive && !is_expected && check.id != "variance");
    failure_is_known = failure_is_known || (check.verdict == Verdict::fail && is_expected);
  }
  for (const KnownDeviation* deviation : known) {
    const auto is_met = [&](const Check& check) { return deviation->check == check.id || occurs(*deviation, check); };
    if (std::ranges::any_of(result.checks, is_met)) continue;
    one.deviations.push_back(
        {deviation->check.empty() ? deviation->causes.front() : deviation->check, deviation->reason, false});
    const bool is_settled = std::ranges::count(result.checks, Verdict::inconclusive, &Check::verdict) == 0;
    is_stale = is_stale || is_settled || !deviation->check.empty();
  }
  // A check that fails with no finding of its own does so for another's cause, and is known if that is.
  fails = fails || (result.verdict == Verdict::fail && !failure_is_known);
  const bool has_deviated = std::ranges::any_of(one.deviations, &Deviation::occurred);
  is_open = is_open || (result.verdict != Verdict::pass && !has_deviated);
  one.outcome = fails ? fail : is_stale ? stale : is_open ? inconclusive : has_deviated ? deviates : pass;
}

}  // namespace sraudit
