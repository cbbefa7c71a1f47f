#pragma once

#include <sraudit/cli/output.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit::cli {

/// Writes a result in every form that was asked for, and returns the exit status.
int deliver(const Result& result, const Output& output);
int deliver(const SuiteResult& result, const Output& output);

}  // namespace sraudit::cli
