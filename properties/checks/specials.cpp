#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/contract_text.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {

Check judge_specials(const Session& session) {
  const Format& to = session.signature.to;
  const std::string infinity = results_seen(session, {Region::infinite});
  std::string summary = infinity.empty() || infinity == "infinity" ? "" : "infinity to " + infinity;
  if (const std::string nan = results_seen(session, {Region::nan}); !to.has_nan() && !nan.empty()) {
    summary += (summary.empty() ? "NaN to " : "; NaN to ") + nan;
  }
  const auto finding_of = [&](const StrayGroup& group) {
    const bool is_nan = session.cast.of(group.simplest.probe).region == Region::nan;
    const char* overflow = to.has_infinity ? "infinity or the largest value"
                           : to.has_nan()  ? "NaN or the largest value"
                                           : "the largest value";
    if (const auto& declared = is_nan ? session.options.contract.nan_gives : session.options.contract.infinity_gives)
      return stray_finding(session, group, describe_special(*declared, to));
    if (is_nan && !to.has_nan()) {
      StrayGroup named = group;
      named.cause = {fmt::format("gives NaN a result that is no value of {}", to.name),
                     "test for NaN before converting, and give it zero or the largest value"};
      return stray_finding(session, named, "some value of " + to.name);
    }
    Finding finding = stray_finding(session, group, is_nan ? "NaN" : overflow);
    if (is_nan || session.cast.read(group.simplest.y).kind == Class::nan)
      finding.fix = "let NaN and infinity bypass the noise and any clamp";
    return finding;
  };
  return judge_strays(session, CheckId::specials, finding_of, summary);
}

}  // namespace sraudit
