#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// Several results as the cases of one suite. Without a name, it is called by their number.
SuiteResult combine(const std::vector<std::variant<Result, SuiteResult>>& results, const std::string& name = {});

}  // namespace sraudit
