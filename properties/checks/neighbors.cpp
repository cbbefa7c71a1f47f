#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {

Check judge_neighbors(const Session& session) {
  return judge_strays(session, CheckId::neighbors, [&](const StrayGroup& group) {
    const Probe& probe = group.simplest.probe;
    const std::string down = name_result(session, probe.down);
    return stray_finding(session, group,
                         probe.up == probe.down ? down : down + " or " + name_result(session, probe.up));
  });
}

}  // namespace sraudit
