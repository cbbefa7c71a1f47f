#pragma once

#include <sraudit/properties/exhaustive/pass.hpp>

/// What tells one pass's work from another's. The kernel is run for it, but that leaves no trace in the session, so a
/// report is the same with it and without.
namespace sraudit {

/// Adds the digests to a plan that has the pass's name and size.
PassPlan with_digests(CastSession& session, const Pass& pass, PassPlan plan);

/// The same for the plan under which a checkpoint of format 2 holds this pass. Empty where such a checkpoint's units
/// were judged otherwise than they are here, which the file itself cannot show.
std::optional<PassPlan> plan_in_format_2(CastSession& session, const Pass& pass, PassPlan plan);

}  // namespace sraudit
