#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// A test suite for each audit and a test case for each check. A failed check is a failure, an inconclusive one an
/// error, so that no server shows it as green, and one that does not apply is skipped.
std::string to_junit(const Result& result);
/// A known deviation is skipped, and is a failure once it no longer occurs. A case that could not run is an error.
std::string to_junit(const SuiteResult& suite);

}  // namespace sraudit
