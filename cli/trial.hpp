#pragma once

#include <sraudit/request/arguments.hpp>

namespace sraudit::cli {

/// What a Python kernel tells of the options that were left out. It is loaded and tried in a child process, unless
/// none is missing or the kernel is of another kind. Throws InputError.
std::vector<Inferred> inferred_for(const Arguments& arguments);

}  // namespace sraudit::cli
