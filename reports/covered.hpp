#pragma once

#include <sraudit/reports/phrases.hpp>

namespace sraudit::detail {

/// What a pass covered, and what it did not. Any other verdict has a line only if memory cut its calls short.
std::vector<Labelled> covered_lines(const Result& result);

}  // namespace sraudit::detail
