#pragma once

#include <sraudit/properties/run/prober.hpp>

/// Calls on tensors, for a kernel that takes more than flat arrays.
namespace sraudit {

/// Judges `batch` on every shape and stride, `lanes` along each axis, and `streams` between such calls. It comes after
/// the same checks on flat calls. Without `judges_results` it only compares draws with each other.
void test_tensors(Prober& prober, bool judges_results = true);

/// The same on small tensors that the kernel is known to take, each as closely as the first of those.
void test_these_tensors(Prober& prober, std::span<const Tensor> tensors, bool judges_results);

}  // namespace sraudit
