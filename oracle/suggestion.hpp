#pragma once

#include <string>
#include <vector>

namespace sraudit {

/// " (did you mean 'x'?)" if a known word is close, and otherwise nothing.
std::string suggestion(const std::string& word, const std::vector<std::string>& known);

}  // namespace sraudit
