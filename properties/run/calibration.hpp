#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// The first calls of an audit, which judge nothing: how the kernel flushes to zero, and how it spells its results.
void calibrate(CastSession& session);

}  // namespace sraudit
