#pragma once

#include <sraudit/cli/output.hpp>
#include <sraudit/properties/result.hpp>
#include <sraudit/request/parser.hpp>

namespace sraudit::cli {

struct Command {
  Syntax syntax;
  /// Returns the exit status, or throws std::invalid_argument.
  int (*run)(const Arguments&, const Output&);
};

Command audit_command();
Command optimizer_command();
Command oracle_command();
Command profiles_command();
Command vectors_command();
Command verify_command();
Command suite_command();
Command report_command();
Command model_command();
Command list_command();

/// What `audit` and `verify` find, before anything is written. The arguments include the inferred ones. They throw
/// std::invalid_argument.
Result audit_result(const Arguments& arguments, const std::vector<Inferred>& inferred);
Result verify_result(const Arguments& arguments);

}  // namespace sraudit::cli
