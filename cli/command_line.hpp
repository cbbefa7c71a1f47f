#pragma once

#include <sraudit/cli/commands.hpp>
#include <vector>

namespace sraudit::cli {

/// The sraudit command. Returns 0 for a pass, 1 for a fail, 2 when it could not run and 3 when inconclusive.
/// Without `python`, the audit of a Python kernel is handed over to the Python package.
int run(const std::vector<std::string>& words, PythonFront python = {});

}  // namespace sraudit::cli
