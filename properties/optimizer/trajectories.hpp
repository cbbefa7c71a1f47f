#pragma once

#include <sraudit/properties/optimizer/storage.hpp>

namespace sraudit::training {

/// The checks `trajectory` and `decay`, with their figures. `has_fault` says that the single steps showed one, which
/// may be the cause of a departure.
std::array<Check, 2> judge_trajectories(Bench& bench, const std::vector<Storage>& storages, bool has_fault);

}  // namespace sraudit::training
