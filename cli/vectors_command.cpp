#include <sraudit/cli/commands.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {

Command vectors_command() {
  return {
      "vectors", "", [](const Arguments&, const Output&) -> int { throw InputError("this is not available"); }, {}, ""};
}

}  // namespace sraudit::cli
