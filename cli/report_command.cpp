#include <sraudit/cli/commands.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {

Command report_command() {
  return {
      "report", "", [](const Arguments&, const Output&) -> int { throw InputError("this is not available"); }, {}, ""};
}

}  // namespace sraudit::cli
