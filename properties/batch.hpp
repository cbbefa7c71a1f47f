#pragma once

#include <sraudit/properties/session.hpp>

namespace sraudit {

/// Runs the `batch` check: memory, and results under other lengths, positions and alignments. Returns false when
/// elements of a call disturb each other, so that no other check could trust its results.
bool run_batch(Session& session);

/// Runs results that were seen in bulk again on this thread, enters them in the ledger, and returns those that came
/// again. One that does not throws NotThreadSafe if there were other threads, and otherwise fails `batch`.
std::vector<Stray> reproduce(Session& session, std::span<const Stray> seen);

}  // namespace sraudit
