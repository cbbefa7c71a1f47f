#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {

Check judge_exact_values(const Session& session) {
  const Format& written = session.signature.result_format();
  const bool can_keep_sign =
      written.has_negative_zero() && session.signature.from.is_signed() && session.signature.to.is_signed();
  const bool drops_sign = can_keep_sign && !written.decode(session.cast.result(true, 0)).negative;
  const auto finding_of = [&](const StrayGroup& group) {
    return stray_finding(session, group, name_result(session, group.simplest.probe.down) + " every time");
  };
  const auto& rule = session.reference.rule;
  return judge_strays(session, CheckId::exact_values, finding_of,
                      rule && rule->inclusive ? "they move only as the inclusive rule declares"
                      : drops_sign            ? "a negative input that rounds to zero gives +0"
                                              : "");
}

}  // namespace sraudit
