#pragma once

#include <sraudit/cli/output.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit::cli {

/// The exit status of a command that could not run.
inline constexpr int could_not_run = 2;

/// The result with the user's fields in its provenance.
template <class AnyResult>
AnyResult with_fields(AnyResult result, const Output& output) {
  // The prefix keeps a user's field from passing for something that the audit found.
  for (const auto& [key, value] : output.fields()) result.provenance["user." + key] = value;
  return result;
}

/// Writes a result in every form that was asked for, with the user's fields, and returns the exit status.
int deliver_stored(const Result& result, const Output& output);
int deliver_stored(const SuiteResult& result, const Output& output);

/// The same for a result that this command has worked out, with its time if that is wanted.
int deliver(Result result, const Output& output);
int deliver(SuiteResult result, const Output& output);

/// 0 for a pass, 1 for a fail, and otherwise 3.
int exit_status(Verdict verdict);

}  // namespace sraudit::cli
