#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/strays.hpp>

namespace sraudit {

Check judge_specials(const Session& session) {
  const Format& to = session.signature.to;
  std::vector<Finding> findings;
  for (const StrayGroup& group : stray_groups(session, CheckId::specials)) {
    const bool is_nan = session.cast.of(group.simplest.probe).region == Region::nan;
    const char* overflow = to.has_infinity ? "infinity or the largest value"
                           : to.has_nan()  ? "NaN or the largest value"
                                           : "the largest value";
    findings.push_back(stray_finding(session, group, is_nan ? "NaN" : overflow));
    findings.back().fix = "test for NaN and infinity before adding noise";
  }
  const std::string infinity = results_seen(session, {Region::infinite});
  std::string summary =
      infinity.empty() || infinity == "infinity" || !findings.empty() ? "" : "infinity to " + infinity;
  if (const std::string nan = results_seen(session, {Region::nan}); !to.has_nan() && !nan.empty()) {
    summary += (summary.empty() ? "NaN to " : "; NaN to ") + nan;
  }
  return conclude(session, CheckId::specials, std::move(findings), summary);
}

}  // namespace sraudit
