#pragma once

#include <sraudit/properties/counting/prediction.hpp>
#include <sraudit/properties/ledger/observations.hpp>

namespace sraudit {

using Predictions = std::map<std::size_t, Prediction>;

/// Checks consecutive inputs against their predictions, at close to the kernel's own speed. It takes every
/// input of the stretches, or with `inputs` about that many, spread over all of them.
SweepResult sweep(CastSession& session, const Predictions& predictions, std::optional<std::uint64_t> inputs);

/// Runs as many words as `evaluations` allow on the first and last input of a gap of each stretch, every word if it
/// can.
SweepResult sweep_words(CastSession& session, const Predictions& predictions, std::uint64_t evaluations);

/// The evaluations that a sweep of that many inputs makes, at most.
constexpr Wide sweep_cost(Wide inputs) { return inputs * 9 / 4; }

}  // namespace sraudit
