#pragma once

#include <sraudit/properties/host.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit {

/// Audits a kernel that rounds the result of an arithmetic operation. It publishes a result before its first call.
void audit_arithmetic(Kernel& kernel, Workspace& workspace, const Options& options, const Host::Publish& publish);

}  // namespace sraudit
