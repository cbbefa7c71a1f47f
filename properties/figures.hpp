#pragma once

#include <sraudit/properties/session.hpp>

namespace sraudit {

/// Fills `session.figures`. It changes no verdict.
void gather_figures(Session& session);

}  // namespace sraudit
