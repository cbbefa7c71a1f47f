#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// The result of a session as it stands. Checks whose probes have not all run are inconclusive, unless they failed.
Result summarize(const Session& session);

}  // namespace sraudit
