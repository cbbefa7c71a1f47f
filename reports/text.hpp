#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// The report for a terminal: the verdict, what the kernel behaves as, each finding, then the checks that held.
std::string to_text(const Result& result);
/// The matrix, then each case with the reason for its outcome.
std::string to_text(const SuiteResult& suite);

}  // namespace sraudit
