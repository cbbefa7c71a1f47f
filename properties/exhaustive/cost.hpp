#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Throws InputError for work that the budget does not hold, and says how long it would take.
void require_affordable(CastSession& session, Wide cost, std::string_view effort);

}  // namespace sraudit
