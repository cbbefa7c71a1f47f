#pragma once

#include <functional>
#include <sraudit/properties/result.hpp>
#include <sraudit/request/request.hpp>

/// The C types of a scalar function's 16-bit floats. A library does not show them, and they decide its registers.
namespace sraudit {

/// Reads the value of `--scalar`, once the formats are in the request. Throws InputError.
void read_scalar_types(const Arguments& arguments, KernelRequest& kernel);

/// For a function that has failed. If its types were left open, audits it as each other kind, and throws InputError if
/// one does better. That proves nothing, as a register may hold what the function meant to change, so the user decides.
void question_scalar_types(const Arguments& arguments, const AuditRequest& request, const Result& failed,
                           const std::function<Result(const AuditRequest&)>& run);

}  // namespace sraudit
