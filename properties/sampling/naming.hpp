#pragma once

#include <sraudit/properties/run/prober.hpp>

/// Names the rule of a kernel whose words cannot be counted, in the home stretch and its mirror.
namespace sraudit {

/// Sets `session.naming` by one of the two methods below, if a name holds.
void name_rule(CastSession& session);

/// Recovers the thresholds of fixed draws, and takes the behaviour under which they are likeliest. Empty when the
/// kernel has no fixed draws, when thresholds move, or when no behaviour accounts for them.
std::optional<Naming> name_by_thresholds(CastSession& session);

/// Samples wherever the likeliest behaviour differs most from a rival, until all rivals are e^20 times less likely.
/// Those places are the dead zones and ties at the ends of a gap. Empty when that would take too many draws.
std::optional<Naming> name_by_ladder(CastSession& session);

}  // namespace sraudit
