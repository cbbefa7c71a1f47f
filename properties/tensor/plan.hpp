#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

struct PlannedTensor {
  Tensor tensor;
  /// The kernel has not said that it takes this one, so an error is a refusal and no fault.
  bool may_be_refused = true;
  /// A kernel that refuses this one is given no others.
  bool is_first = false;
};

/// The tensors to run, the plainest first. Empty for a kernel of flat arrays.
std::vector<PlannedTensor> plan_tensors(const Prober& prober);

}  // namespace sraudit
