#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Runs the stages of a cast's audit. See Stages.
void run_cast(CastSession& session, std::function<void()> publish);

}  // namespace sraudit
