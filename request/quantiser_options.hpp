#pragma once

#include <sraudit/oracle/format_names.hpp>
#include <sraudit/request/request.hpp>

namespace sraudit {

std::vector<Option> quantiser_options();
/// The format that `--to` names, or the element format of the block format that it names.
Format destination_of(const Arguments& arguments);
/// Reads those options, once `--op` and the options of a cast are in the request.
void read_quantiser(const Arguments& arguments, AuditRequest& request);

}  // namespace sraudit
