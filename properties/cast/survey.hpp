#pragma once

#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {

/// Samples the probabilities of stretches whose words cannot be counted. It searches as it likes, and enters in the
/// ledger only what fresh draws then confirm. The stretches must be sorted.
void survey(CastSession& session, std::span<const std::size_t> stretches);

}  // namespace sraudit
