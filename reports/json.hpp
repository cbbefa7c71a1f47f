#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// Everything in a result. Exact numbers are strings in lowest terms, and estimates are numbers.
std::string to_json(const Result& result);

/// The inverse of to_json. Throws std::invalid_argument on any other text.
Result result_from_json(std::string_view text);

}  // namespace sraudit
