#pragma once

#include <sraudit/properties/cases/cast_cases.hpp>

namespace sraudit {

/// A capture's inputs need not tell behaviours apart. This clears from the ledger every name that the rows do not
/// settle, and returns the behaviour of the normal range if they settle that. `seen` has a flag for each stretch with
/// rows to round.
const Behaviour* keep_settled_names(CastCases& cases, const std::vector<bool>& seen);

}  // namespace sraudit
