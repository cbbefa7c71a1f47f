#pragma once

#include <sraudit/properties/result.hpp>
#include <sraudit/reports/markup.hpp>

namespace sraudit::detail {

/// A figure with its title, inline SVG, legend and caption. Its colours come from the style sheet. A long series is
/// thinned, and only the first 16 are drawn.
Html plot(const Figure& figure, std::string_view anchor = {});

}  // namespace sraudit::detail
