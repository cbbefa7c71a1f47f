#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/strays.hpp>

namespace sraudit {

Check judge_neighbors(const Session& session) {
  std::vector<Finding> findings;
  for (const StrayGroup& group : stray_groups(session, CheckId::neighbors)) {
    const Probe& probe = group.simplest.probe;
    const std::string down = name_result(session, probe.down);
    findings.push_back(
        stray_finding(session, group, probe.up == probe.down ? down : down + " or " + name_result(session, probe.up)));
  }
  return conclude(session, CheckId::neighbors, std::move(findings));
}

}  // namespace sraudit
