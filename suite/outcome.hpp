#pragma once

#include <sraudit/suite/file.hpp>

namespace sraudit {

/// Sets the outcome and the deviations of a case that has its result. Findings that are not known move to the front.
void settle(SuiteCase& one, const std::vector<const KnownDeviation*>& known);

}  // namespace sraudit
