#include <sraudit/cli/quantiser_options.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {

std::vector<Option> quantiser_options() { return {}; }
Format destination_of(const Arguments& arguments) { return parse_format(arguments["--to"]); }
void read_quantiser(const Arguments&, AuditRequest&) {}

}  // namespace sraudit::cli
