#pragma once

#include <set>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Audits a kernel that rounds the result of an arithmetic operation. It publishes a result before its first call.
/// Operands whose results lie in the avoided areas are never probed.
void audit_operation(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                     const Publish& publish);

}  // namespace sraudit
