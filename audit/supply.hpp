#pragma once

#include <sraudit/audit/host.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit {

using AuditKernel = std::function<void(Kernel&, const Options&, const Publish&)>;

/// Audits a kernel in two halves if it draws through its library's samplers: its real generator for dependence, and
/// with the draws supplied as words for probabilities. Any other kernel is audited whole.
void audit_supplying_draws(Kernel& kernel, Workspace& workspace, const Options& options, const AuditKernel& audit,
                           const Publish& publish);

}  // namespace sraudit
