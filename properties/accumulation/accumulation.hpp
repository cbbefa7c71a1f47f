#pragma once

#include <sraudit/properties/contract/operation.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Says why the check does not apply, unless the kernel is a step of a sum: a cast is only if the options give a
/// length.
void exclude_accumulation(Prober& prober);

/// Whether another check has failed.
using HasFailed = std::function<bool(CheckId)>;

/// Runs a kernel as the step of many long sums, one in each lane. It tests that errors have zero mean given the past,
/// and reports how they grow. The kernel's independence and probabilities must have been tested.
void test_accumulation(Prober& prober, const Operation& operation, const HasFailed& has_failed);

}  // namespace sraudit
