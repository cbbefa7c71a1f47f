#pragma once

#include <sraudit/request/request.hpp>

namespace sraudit {

/// The options of `audit` that say what a capture's rows are of, and what they should be. Each row has one result, so
/// --pack is not among them.
inline std::vector<Option> capture_options() {
  std::vector<Option> options = joined({{{"--op", "OP", "Only cast"}}, signature_options(), contract_options()});
  std::erase_if(options, [](const Option& option) { return std::string_view(option.name) == "--pack"; });
  return options;
}

}  // namespace sraudit
