#include <sraudit/cli/arithmetic_options.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {

std::vector<Option> arithmetic_options() { return {}; }
void read_arithmetic(const Arguments&, AuditRequest&) {}

}  // namespace sraudit::cli
