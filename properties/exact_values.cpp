#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/strays.hpp>

namespace sraudit {

Check judge_exact_values(const Session& session) {
  const std::vector<StrayGroup> elsewhere = stray_groups(session, CheckId::neighbors);
  std::vector<Finding> findings;
  bool follows = false;
  for (const StrayGroup& group : stray_groups(session, CheckId::exact_values)) {
    if (std::ranges::count(elsewhere, group.cause, &StrayGroup::cause) > 0) {
      follows = true;
    } else {
      findings.push_back(
          stray_finding(session, group, name_result(session, group.simplest.probe.down) + " every time"));
    }
  }
  std::string summary = follows ? "follows from neighbors" : "";
  const Format& written = session.signature.result_format();
  if (!follows && written.has_negative_zero() && session.signature.from.is_signed() &&
      session.signature.to.is_signed() && session.status(CheckId::exact_values).covered) {
    if (!written.decode(session.cast.result(true, 0)).negative)
      summary = "a negative input that rounds to zero gives +0";
  }
  return conclude(session, CheckId::exact_values, std::move(findings), summary, follows);
}

}  // namespace sraudit
