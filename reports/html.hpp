#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// One page under 1 MB, with no script and no request: the verdict, the findings, each check by region, the figures
/// and the provenance. What would not fit is left out, and the page says so.
std::string to_html(const Result& result);
/// It opens on the matrix of kernels and formats, and each cell leads to its case.
std::string to_html(const SuiteResult& suite);

}  // namespace sraudit
