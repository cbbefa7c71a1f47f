#pragma once

#include <sraudit/properties/optimizer/bench.hpp>

namespace sraudit::training {

/// The checks `replicas` and `resume`, and the facts of ranks that are seeded apart and of a generator that is not
/// restored.
std::array<Check, 2> judge_processes(Bench& bench);

}  // namespace sraudit::training
