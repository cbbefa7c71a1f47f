#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Where a kernel that packs two results in a byte has failed `batch`, names the cause if it lies in the packing.
/// The session sees the results unpacked. Returns whether it changed the finding.
bool explain_packing(CastSession& session, Packing packing);

}  // namespace sraudit
