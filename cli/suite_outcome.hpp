#pragma once

#include <sraudit/cli/suite_file.hpp>

namespace sraudit::cli {

/// Sets the outcome and the deviations of a case that has its result. Findings that are not known move to the front.
void settle(SuiteCase& one, const std::vector<const KnownDeviation*>& known);

/// A case that fails or is stale fails the suite. Otherwise one that is inconclusive or did not run leaves it open.
Verdict verdict_of(const std::vector<SuiteCase>& cases);

}  // namespace sraudit::cli
