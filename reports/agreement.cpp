#include <sraudit/reports/agreement.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <set>

namespace sraudit {
namespace {

using enum SuiteCase::Outcome;

bool shows_failure(const Check& check) {
  return !check.findings.empty() || std::ranges::count(check.regions, Verdict::fail, &RegionVerdict::verdict) > 0;
}

/// A stored case does not tell which findings were known, so only an outcome that no suite could give is ruled out.
bool is_possible(const SuiteCase& one) {
  if (!one.result) return one.outcome == error || one.outcome == inconclusive;
  const Result& result = *one.result;
  if (!one.error.empty()) return false;
  if (one.outcome == fail) return result.verdict == Verdict::fail;
  if (one.outcome == pass) return result.verdict == Verdict::pass && one.deviations.empty();

  std::set<std::string_view> known;
  for (const Deviation& deviation : one.deviations) {
    if (deviation.occurred) known.insert(deviation.check);
  }
  std::map<std::string_view, Verdict> verdicts;
  bool failure_is_known = false;
  for (const Check& check : result.checks) {
    verdicts[check.id] = check.verdict;
    if (known.contains(check.id)) {
      failure_is_known = failure_is_known || check.verdict == Verdict::fail;
    } else if (!check.findings.empty() ||
               (one.outcome == deviates && check.verdict == Verdict::inconclusive && check.id != "variance")) {
      return false;
    }
  }
  if (result.verdict == Verdict::fail && !failure_is_known) return false;
  if (one.outcome == stale) return !std::ranges::all_of(one.deviations, &Deviation::occurred);
  const auto is_borne_out = [&](const Deviation& deviation) {
    const auto found = verdicts.find(deviation.check);
    return found != verdicts.end() &&
           (found->second == Verdict::inconclusive || (found->second == Verdict::fail && deviation.occurred));
  };
  return one.outcome != deviates || (!known.empty() && std::ranges::all_of(one.deviations, is_borne_out));
}

}  // namespace

Verdict verdict_of(const std::vector<SuiteCase>& cases) {
  const auto has = [&](SuiteCase::Outcome outcome) {
    return std::ranges::count(cases, outcome, &SuiteCase::outcome) > 0;
  };
  if (has(fail) || has(stale)) return Verdict::fail;
  return cases.empty() || has(inconclusive) || has(error) ? Verdict::inconclusive : Verdict::pass;
}

std::optional<std::string> contradiction_in(const Result& result) {
  std::set<std::string_view> ids;
  for (std::size_t i = 0; i < result.checks.size(); ++i) {
    const Check& check = result.checks[i];
    if (!ids.insert(check.id).second) return fmt::format("checks[{}].id is that of an earlier check", i);
    if (shows_failure(check) && check.verdict != Verdict::fail)
      return fmt::format("checks[{}].verdict is {}, and that check shows a failure", i, name_of(check.verdict));
  }
  // What one stage of an audit hands to the next names no formats, and has no verdict yet.
  if (result.from.empty() && result.verdict == Verdict::inconclusive) return std::nullopt;
  Result settled{.checks = result.checks};
  settled.settle();
  if (settled.verdict == result.verdict) return std::nullopt;
  return fmt::format("verdict is {}, and the checks make it {}", name_of(result.verdict), name_of(settled.verdict));
}

std::optional<std::string> contradiction_in(const SuiteResult& suite) {
  for (std::size_t i = 0; i < suite.cases.size(); ++i) {
    const SuiteCase& one = suite.cases[i];
    if (const auto within = one.result ? contradiction_in(*one.result) : std::nullopt)
      return fmt::format("cases[{}].result.{}", i, *within);
    if (!is_possible(one))
      return fmt::format("cases[{}].outcome is {}, which its result does not bear out", i, name_of(one.outcome));
  }
  const Verdict due = verdict_of(suite.cases);
  if (due == suite.verdict) return std::nullopt;
  return fmt::format("verdict is {}, and the cases make it {}", name_of(suite.verdict), name_of(due));
}

}  // namespace sraudit
