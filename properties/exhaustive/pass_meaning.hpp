#pragma once

#include <sraudit/properties/counting/prediction.hpp>
#include <sraudit/properties/exhaustive/digest.hpp>
#include <sraudit/properties/exhaustive/input_units.hpp>

/// Digests of what a pass's units mean, which decide whether work done by another rank, run or version of sraudit
/// counts here. They are taken from the plan's data, and from the answers that the judge gives on trial results.
namespace sraudit {

/// Which inputs the session covers, which results it allows them, and with what probabilities.
void add_judgement(Digest& digest, const CastSession& session);

/// The behaviours that counts are compared with, in the order by which a Record names them.
void add_behaviours(Digest& digest, const CastSession& session);

/// Which inputs each unit holds.
void add_units(Digest& digest, const InputUnits& units);

/// Which words a stretch's inputs are given, and which way they must go.
void add_prediction(Digest& digest, const CastSession& session, std::size_t stretch, const Prediction& prediction);

}  // namespace sraudit
