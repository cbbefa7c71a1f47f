#pragma once

#include <sraudit/cli/output.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit::cli {

/// The exit status of a command that could not run.
inline constexpr int could_not_run = 2;

/// Writes a result in every form that was asked for, with the user's fields, and returns the exit status.
int deliver(const Result& result, const Output& output);
int deliver(const SuiteResult& result, const Output& output);

/// 0 for a pass, 1 for a fail, and otherwise 3.
int exit_status(Verdict verdict);

}  // namespace sraudit::cli
