#pragma once

#include <sraudit/properties/host.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit {

/// Audits a block or integer quantiser. It publishes a result before its first call.
void audit_quantiser(Kernel& kernel, Workspace& workspace, const Options& options, const Host::Publish& publish);

}  // namespace sraudit
