#pragma once

#include <string>
#include <vector>

namespace sraudit::cli {

inline constexpr const char* python_advice =
    "a Python kernel needs sraudit's Python package: run 'python3 -m pip install .' in sraudit's source folder";

/// Whether the python3 on the PATH can import it.
bool has_python_package();

/// Replaces this process with the same command of the Python package, under the python3 on the PATH.
/// Throws InputError when there is no python3.
[[noreturn]] void hand_over_to_python(const std::vector<std::string>& words);

}  // namespace sraudit::cli
