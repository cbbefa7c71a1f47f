#pragma once

#include <sraudit/properties/session.hpp>

namespace sraudit {

/// Enters the mean error of stretches that have a layout: from the oracle where a rule fits, and otherwise by
/// counting across the gaps that hold the worst inputs.
void measure_gap_means(Session& session);

}  // namespace sraudit
