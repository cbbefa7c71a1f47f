#pragma once

#include <sraudit/adapters/builtin/builtin.hpp>

namespace sraudit {

std::vector<BuiltinInfo> quantiser_builtins();
std::unique_ptr<Kernel> open_quantiser_builtin(const KernelRequest& request);

}  // namespace sraudit
