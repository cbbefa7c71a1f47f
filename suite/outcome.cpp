#include <sraudit/suite/outcome.hpp>

#include <algorithm>
#include <sraudit/request/values.hpp>

namespace sraudit {
namespace {

using Known = std::vector<const KnownDeviation*>;

/// The witness is no part of the cause: a wrong result for infinity may well be a NaN.
bool mentions(const Finding& finding, const std::string& text) {
  const std::string all = lower_case(finding.message + '\n' + finding.extent);
  return all.find(lower_case(text)) != std::string::npos;
}

bool covers(const KnownDeviation& known, const Check& check) {
  return known.check == check.id && known.verdict == check.verdict;
}

bool covers(const KnownDeviation& known, const Check& check, const Finding& finding) {
  const auto is_mentioned = [&](const std::string& text) { return mentions(finding, text); };
  return covers(known, check) && (known.findings.empty() || std::ranges::any_of(known.findings, is_mentioned));
}

bool occurs(const KnownDeviation& known, const Check& check) {
  if (known.findings.empty()) return covers(known, check);
  return std::ranges::any_of(check.findings, [&](const Finding& finding) { return covers(known, check, finding); });
}

/// Whether the check fails for a cause that the suite does not know of.
bool has_news(Check& check, const Known& known) {
  const auto is_new = [&](const Finding& finding) {
    return std::ranges::none_of(known, [&](const KnownDeviation* one) { return covers(*one, check, finding); });
  };
  std::ranges::stable_partition(check.findings, is_new);
  return check.verdict == Verdict::fail && !check.findings.empty() && is_new(check.findings.front());
}

}  // namespace

void settle(SuiteCase& one, const Known& known) {
  using enum SuiteCase::Outcome;
  Result& result = one.result.value();
  bool fails = false;
  bool is_stale = false;
  bool is_open = false;
  bool failure_is_known = false;
  for (Check& check : result.checks) {
    const bool is_news = has_news(check, known);
    bool is_expected = false;
    for (const KnownDeviation* deviation : known) {
      // It is left out, so that no report shows a new cause as expected.
      if (deviation->check != check.id || is_news) continue;
      const bool occurred = occurs(*deviation, check);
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
    if (std::ranges::count(result.checks, deviation->check, &Check::id) > 0) continue;
    one.deviations.push_back({deviation->check, deviation->reason, false});
    is_stale = true;
  }
  // A check that fails with no finding of its own does so for another's cause, and is known if that is.
  fails = fails || (result.verdict == Verdict::fail && !failure_is_known);
  const bool has_deviated = std::ranges::any_of(one.deviations, &Deviation::occurred);
  is_open = is_open || (result.verdict != Verdict::pass && !has_deviated);
  one.outcome = fails ? fail : is_stale ? stale : is_open ? inconclusive : has_deviated ? deviates : pass;
}

}  // namespace sraudit
