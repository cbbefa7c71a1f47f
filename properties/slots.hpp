#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// The results of a packed word's slots, in order, as one. A finding that only some slots have says which.
Result merge_slots(std::vector<Result> slots);

}  // namespace sraudit
