#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit {

class Host;

/// Audits a kernel in this process. Throws InputError when the options cannot be met.
Result audit(Kernel& kernel, const Options& options = {});

/// Audits the kernel of a host. When it fails to run on some input, the audit starts again without that input's
/// area, so that one crash does not hide the other findings.
Result audit(Host& host, const Options& options);

}  // namespace sraudit
