#pragma once

#include <sraudit/adapters/builtin/builtin.hpp>

/// Built-in kernels with packed words, packed results or an offset.
namespace sraudit {

/// The controls whose fault lies in that. Their defaults are 2 lanes of a 32-bit word, and seed+offset.
std::vector<BuiltinInfo> packed_builtins();

/// Makes a plain built-in kernel, which `open_plain` opens, into one of the requested shape. Each lane gets an equal
/// part of the word, the first lane the lowest.
std::unique_ptr<Kernel> open_packed_builtin(const KernelRequest& request, KernelOpener open_plain);

}  // namespace sraudit
