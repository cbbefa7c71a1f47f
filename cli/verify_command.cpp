#include <sraudit/cli/commands.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {

Command verify_command() {
  return {
      "verify", "", [](const Arguments&, const Output&) -> int { throw InputError("this is not available"); }, {}, ""};
}
Result verify_result(const Arguments&) { throw InputError("this is not available"); }
}  // namespace sraudit::cli
