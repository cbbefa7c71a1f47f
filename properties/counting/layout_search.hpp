#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Sets `layouts` for every inexact group whose words fall in an order that can be found, or with
/// `home_only` just for the home group and its mirror.
/// Returns, for each group, whether some of its words went each way, so that its layout was put to the test.
std::vector<bool> find_layouts(Prober& prober, bool home_only = false);

}  // namespace sraudit
