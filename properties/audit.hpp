#pragma once

#include <sraudit/properties/host.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit {

/// Audits a kernel in this process. Throws InputError when the options cannot be met.
Result audit(Kernel& kernel, const Options& options = {});

/// Audits the kernel of a host. When it fails to run on some input, the audit starts again without that input's
/// area, so that one crash does not hide the other findings.
Result audit(Host& host, const Options& options);

}  // namespace sraudit
