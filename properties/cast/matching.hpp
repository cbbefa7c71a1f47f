#pragma once

#include <sraudit/properties/run/prober.hpp>

/// Bit-for-bit comparisons of one slot with contracts that fix its words.
namespace sraudit {

/// The place of the reading that the fewest of some chosen results contradict.
std::size_t closest_reading(CastSession& session, std::span<const Contract> readings, int slot);

/// Sets `session.card.matches` to those of the contracts that no chosen result, and no fault seen so far, contradicts.
void find_matches(CastSession& session, std::span<const Contract> contracts, int slot);

/// Runs the inputs whose result a declared layout decides although they lie in no gap of the range: those just past the
/// largest value, and under an inclusive rule the representable ones.
void probe_declared_edges(CastSession& session);

}  // namespace sraudit
