#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// A capture's inputs need not tell behaviours apart. This clears from the ledger every name that the rows do not
/// settle, and returns the behaviour of the normal range if they settle that. `seen` has a flag for each stretch with
/// rows to round.
const Behaviour* keep_settled_names(Session& session, const std::vector<bool>& seen);

}  // namespace sraudit
