#pragma once

#include <sraudit/adapters/builtin/builtin.hpp>

namespace sraudit {

/// The controls for faults that only an operation can have.
std::vector<BuiltinInfo> arithmetic_builtins();

/// One of those, or the exact operation followed by any built-in cast. It is for one thread at a time.
std::unique_ptr<Kernel> open_arithmetic_builtin(const KernelRequest& request);

}  // namespace sraudit
