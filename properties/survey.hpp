#pragma once

#include <sraudit/properties/sampler.hpp>

namespace sraudit {

/// Samples the probabilities of stretches whose words cannot be counted. It searches as it likes, and enters in the
/// ledger only what fresh draws then confirm. The stretches must be sorted.
void survey(Session& session, std::span<const std::size_t> stretches);

/// The score that each further draw of a cell that looks wrong should add.
double rate_of(const Cell& cell);

/// Doubles the draws of cells that look wrong, for as long as they look more so each time. A real error's score
/// doubles with its draws, and chance does not keep up.
void race(Session& session, std::vector<Cell>& cells);

}  // namespace sraudit
