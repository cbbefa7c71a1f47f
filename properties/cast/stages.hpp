#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// Runs an audit's probes in order, until they are done or the budget is. It calls `checkpoint` before the first call,
/// after each stage, and last of all. Throws InputError when the effort asks for more than the budget holds.
void run_stages(Session& session, const std::function<void()>& checkpoint);

}  // namespace sraudit
