#pragma once

#include <sraudit/adapters/builtin.hpp>

namespace sraudit {

std::vector<BuiltinInfo> arithmetic_builtins();
std::unique_ptr<Kernel> open_arithmetic_builtin(const KernelRequest& request);

}  // namespace sraudit
