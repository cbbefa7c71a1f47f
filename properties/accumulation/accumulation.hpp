#pragma once

#include <sraudit/properties/contract/operation.hpp>
#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// Runs a kernel as the step of many long sums, one in each lane. It tests that errors have zero mean given the past,
/// and reports how they grow. The kernel's independence and probabilities must have been tested.
void test_accumulation(Session& session, const Operation& operation);

/// The same for a cast, which is summed only if the options give a length.
void test_accumulation(Session& session);

}  // namespace sraudit
