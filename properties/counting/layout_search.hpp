#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// Sets `session.layouts` for every inexact stretch whose words fall in an order that can be found, or with
/// `home_only` just for the home stretch and its mirror.
/// Returns, for each stretch, whether some of its words went each way, so that its layout was put to the test.
std::vector<bool> find_layouts(Session& session, bool home_only = false);

}  // namespace sraudit
