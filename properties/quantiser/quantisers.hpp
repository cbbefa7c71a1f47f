#pragma once

#include <memory>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Audits a block or integer quantiser. It publishes a result before its first call.
void audit_quantiser(Kernel& kernel, Workspace& workspace, const Options& options, const Publish& publish);

/// The kernel, taking calls of any length in a workspace, so that one which fails can be shrunk: copies of the first
/// input complete the last block of a block quantiser, or as much of it as `--multiple-of` asks for. The kernel must
/// outlive it.
std::unique_ptr<Kernel> in_whole_blocks(Kernel& kernel, const Options& options);

}  // namespace sraudit
