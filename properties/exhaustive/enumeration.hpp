#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Runs every input of the scope with every word, and enters the counts in the ledger. It assumes nothing about
/// which words go up.
void enumerate(CastSession& session);

/// The evaluations that this makes, at most. It stops short of 2^127.
Wide enumeration_cost(const CastSession& session);

}  // namespace sraudit
