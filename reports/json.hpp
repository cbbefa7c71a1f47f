#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// Everything in a result. Exact numbers are strings in lowest terms, and estimates are numbers.
std::string to_json(const Result& result);
std::string to_json(const SuiteResult& suite);

/// The inverses of to_json. They throw std::invalid_argument on any other text, naming the place of the damage. A
/// verdict that contradicts what is under it is damage too.
Result result_from_json(std::string_view text);
std::variant<Result, SuiteResult> any_result_from_json(std::string_view text);

}  // namespace sraudit
