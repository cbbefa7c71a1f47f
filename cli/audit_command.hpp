#pragma once

#include <sraudit/cli/commands.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit::cli {

struct AuditRequest {
  KernelRequest kernel;
  Options options;
};

/// What the arguments of `sraudit audit` ask for. The Python module's keywords are read here too. Throws InputError.
AuditRequest audit_request(const Arguments& arguments, bool is_python);

}  // namespace sraudit::cli
