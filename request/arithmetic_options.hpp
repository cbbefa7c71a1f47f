#pragma once

#include <sraudit/request/request.hpp>

namespace sraudit {

std::vector<Option> arithmetic_options();
/// Reads those options, once `--op` and the options of a cast are in the request.
void read_arithmetic(const Arguments& arguments, AuditRequest& request);

}  // namespace sraudit
