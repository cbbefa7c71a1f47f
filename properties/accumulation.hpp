#pragma once

#include <sraudit/properties/session.hpp>

namespace sraudit {

/// Runs a cast as the step of a long sum.
void test_accumulation(Session& session);

}  // namespace sraudit
