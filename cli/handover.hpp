#pragma once

#include <string>
#include <vector>

namespace sraudit::cli {

/// Replaces this process with the same command of the Python package, under the python3 on the PATH.
/// Throws InputError when there is no python3.
[[noreturn]] void hand_over_to_python(const std::vector<std::string>& words);

}  // namespace sraudit::cli
