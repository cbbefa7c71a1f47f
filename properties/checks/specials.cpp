#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/checks/strays.hpp>
#include <sraudit/properties/findings/contract_text.hpp>

namespace sraudit {

void judge_specials(const CastCases& cases, Status& status) {
  const Format& to = cases.signature.to;
  const std::string infinity = results_seen(cases, {Region::infinite});
  std::string summary = infinity.empty() || infinity == "infinity" ? "" : "infinity to " + infinity;
  if (const std::string nan = results_seen(cases, {Region::nan}); !to.has_nan() && !nan.empty()) {
    summary += (summary.empty() ? "NaN to " : "; NaN to ") + nan;
  }
  const auto finding_of = [&](const StrayGroup& group) {
    const bool is_nan = cases.cast.of(group.simplest.probe).region == Region::nan;
    const char* overflow = to.has_infinity ? "infinity or the largest value"
                           : to.has_nan()  ? "NaN or the largest value"
                                           : "the largest value";
    if (const auto& declared = is_nan ? cases.options.contract.nan_gives : cases.options.contract.infinity_gives)
      return stray_finding(cases, group, describe_special(*declared, to));
    if (is_nan && !to.has_nan()) {
      StrayGroup named = group;
      named.cause = {"nan-result", fmt::format("gives NaN a result that is no value of {}", to.name),
                     "test for NaN before converting, and give it zero or the largest value"};
      return stray_finding(cases, named, "some value of " + to.name);
    }
    Finding finding = stray_finding(cases, group, is_nan ? "NaN" : overflow);
    if (is_nan || cases.cast.read(group.simplest.y).kind == Class::nan)
      finding.fix = "let NaN and infinity bypass the noise and any clamp";
    return finding;
  };
  judge_strays(cases, CheckId::specials, status, finding_of, summary);
}

}  // namespace sraudit
