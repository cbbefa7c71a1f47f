#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// What a check saw on the inputs of each region. A pass means only that it saw nothing wrong on one of them.
using SeenByRegion = std::set<std::pair<Region, Verdict>>;

/// Where a judged check failed, and where it held. Empty for one that is not about particular inputs.
std::vector<RegionVerdict> region_verdicts(const Session& session, CheckId id, const Check& check,
                                           const SeenByRegion& seen);
/// The same for a cast, from the ledger.
std::vector<RegionVerdict> region_verdicts(const Session& session, CheckId id, const Check& check);

}  // namespace sraudit
