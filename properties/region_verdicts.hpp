#pragma once

#include <sraudit/properties/session.hpp>

namespace sraudit {

/// Where a judged check failed, and where it held. Empty for one that is not about particular inputs.
std::vector<RegionVerdict> region_verdicts(const Session& session, CheckId id, const Check& check);

}  // namespace sraudit
