#pragma once

#include <sraudit/adapters/open.hpp>

namespace sraudit {

/// A C function in a shared library, named as path/lib.so:symbol.
std::unique_ptr<Kernel> open_library(const KernelRequest& request);

}  // namespace sraudit
