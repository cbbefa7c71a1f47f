#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/below_range.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/checks/strays.hpp>
#include <sraudit/properties/findings/contract_text.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

std::string allowed_results(const CastCases& cases, const Probe& probe) {
  const Stretch& in = cases.cast.of(probe);
  const Contract& contract = cases.options.contract;
  std::string largest = name_result(cases, cases.cast.result(in.negative, cases.cast.largest(in.negative)));
  const Format& to = cases.signature.to;
  const Overflow other = contract.overflow.value_or(to.has_infinity ? Overflow::inf
                                                    : to.has_nan()  ? Overflow::nan
                                                                    : Overflow::saturate);
  if (other == Overflow::saturate) return largest;
  const bool as_infinity = contract.infinity_gives && (contract.infinity_gives->kind == Special::Kind::signed_nan ||
                                                       contract.infinity_gives->kind == Special::Kind::code);
  std::string special = other == Overflow::inf ? "infinity"
                        : as_infinity          ? describe_special(*contract.infinity_gives, to)
                                               : "NaN";
  return !contract.overflow || in.region == Region::just_past ? fmt::format("{} or {}", largest, special) : special;
}

}  // namespace

void judge_overflow(const CastCases& cases, Status& status) {
  std::string summary = results_seen(cases, {Region::overflow});
  if (summary.empty()) summary = results_seen(cases, {Region::just_past, Region::overflow});
  if (!summary.empty()) summary.insert(0, "to ");
  const auto add = [&](const std::string& part) { summary += (summary.empty() || part.empty() ? "" : "; ") + part; };
  add(status.summary);
  if (const std::string below = results_seen(cases, {Region::below_range}); !below.empty())
    add("below the range to " + below);
  const auto finding_of = [&](const StrayGroup& group) {
    if (cases.cast.of(group.simplest.probe).region == Region::below_range) return below_range_finding(cases, group);
    return stray_finding(cases, group, allowed_results(cases, group.simplest.probe));
  };
  judge_strays(cases, CheckId::overflow, status, finding_of, summary);
  // Where the layout is wrong in the range too, that is the cause, and `probability` names it.
  const auto misplaced = [&](bool in_range) {
    return std::ranges::find_if(cases.scope, [&](std::size_t one) {
      return cases.cast[one].in_range() == in_range && cases.ledger[one].misplaced;
    });
  };
  if (status.failed() || misplaced(false) == cases.scope.end()) return;
  if (misplaced(true) != cases.scope.end()) return status.follow(CheckId::probability);
  const Stray& seen = *cases.ledger[*misplaced(false)].misplaced;
  Finding& finding = status.findings.emplace_back(misplaced_result(cases, seen));
  finding.message = "the kernel does not round inputs just past the largest value as declared";
  set_extent(cases, CheckId::overflow, {&seen.probe.stretch, 1}, finding);
  status.summary.clear();
}

}  // namespace sraudit
