#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// Adds a part's evaluations, budget and share of alpha to those of the whole audit.
void add_spending(Result& whole, const Result& part);

/// The results of a packed word's slots, in order, as one. A finding that only some slots have says which.
Result merge_slots(std::vector<Result> slots);

}  // namespace sraudit
