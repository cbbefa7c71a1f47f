#pragma once

#include <sraudit/adapters/builtin/builtin.hpp>

/// Built-in kernels that do what vendors' instructions do. They share no data with the contracts that judge them.
namespace sraudit {

std::vector<BuiltinInfo> vendor_models();

/// Null if no model has that name. Throws InputError if the instruction has no such formats.
std::unique_ptr<Kernel> open_vendor_model(std::string_view name, const KernelRequest& request);

}  // namespace sraudit
