#pragma once

#include <sraudit/cli/commands.hpp>

namespace sraudit::cli {

/// An option's name as it is typed, without the {value} that a flag may have by default.
std::string typed_name(const Option& option);
/// Whether it is a flag that may also be given a value, as in --flush-to-zero=before.
bool has_default_value(const Option& option);

/// A command's options by their names without the dashes, as suites and Python have them.
std::map<std::string, Option> keys_of(const std::vector<Option>& options);

}  // namespace sraudit::cli
