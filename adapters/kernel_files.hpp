#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sraudit {

/// The files that a kernel's name speaks of, and that exist: its library or its Python file, or each that a word of
/// its `exec:` command expands to, in the folder that a `cd` has led to. What the command writes to by `>` is left out.
std::vector<std::string> files_of_kernel(std::string_view name);

/// The programs on the PATH that the words of an `exec:` command name.
std::vector<std::string> programs_of_kernel(std::string_view name);

}  // namespace sraudit
