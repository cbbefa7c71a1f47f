#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/below_range.hpp>
#include <sraudit/properties/findings/contract_text.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {
namespace {

std::string allowed_results(const Session& session, const Probe& probe) {
  const Stretch& in = session.cast.of(probe);
  const Contract& contract = session.options.contract;
  std::string largest = name_result(session, session.cast.result(in.negative, session.cast.largest(in.negative)));
  const Format& to = session.signature.to;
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

Check judge_overflow(const Session& session) {
  std::string summary = results_seen(session, {Region::overflow});
  if (summary.empty()) summary = results_seen(session, {Region::just_past, Region::overflow});
  if (!summary.empty()) summary.insert(0, "to ");
  const auto add = [&](const std::string& part) { summary += (summary.empty() || part.empty() ? "" : "; ") + part; };
  add(session.status(CheckId::overflow).summary);
  if (const std::string below = results_seen(session, {Region::below_range}); !below.empty())
    add("below the range to " + below);
  const auto finding_of = [&](const StrayGroup& group) {
    if (session.cast.of(group.simplest.probe).region == Region::below_range) return below_range_finding(session, group);
    return stray_finding(session, group, allowed_results(session, group.simplest.probe));
  };
  Check check = judge_strays(session, CheckId::overflow, finding_of, summary);
  // Where the layout is wrong in the range too, that is the cause, and `probability` names it.
  const auto misplaced = [&](bool in_range) {
    return std::ranges::find_if(session.scope, [&](std::size_t one) {
      return session.cast[one].in_range() == in_range && session.ledger[one].misplaced;
    });
  };
  if (check.verdict == Verdict::fail || misplaced(false) == session.scope.end()) return check;
  if (misplaced(true) != session.scope.end())
    return conclude(session, CheckId::overflow, {}, "follows from probability", true);
  const Stray& seen = *session.ledger[*misplaced(false)].misplaced;
  const bool went_up = session.cast.judge(seen.probe, seen.y) == Outcome::up;
  return conclude(
      session, CheckId::overflow,
      {stray_finding(session,
                     {{"does not round inputs just past the largest value as declared"}, seen, {seen.probe.stretch}},
                     name_result(session, went_up ? seen.probe.down : seen.probe.up))});
}

}  // namespace sraudit
