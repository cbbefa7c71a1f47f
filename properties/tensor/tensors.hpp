#pragma once

#include <sraudit/properties/run/prober.hpp>

/// Calls on tensors, for a kernel that takes more than flat arrays.
namespace sraudit {

/// Judges `batch` on every shape and stride, `lanes` along each axis, and `streams` between such calls. It comes after
/// the same checks on flat calls. Without `judges_results` it only compares draws with each other.
void test_tensors(Prober& prober, bool judges_results = true);

}  // namespace sraudit
