#pragma once

#include <sraudit/properties/trials.hpp>

/// The parts that all findings on an operation are made of.
namespace sraudit {

/// With the word, or the seed and the place in the call, that gave a result.
Witness witness_of(const Session& session, const Operands& operands, std::optional<Source> source = {});

/// A finding with a witness, its replay, and the extent of the trials that it touches.
Finding finding_about(const Session& session, const Trials& trials, std::size_t witness,
                      std::span<const std::size_t> touched = {}, std::optional<Source> source = {});

/// Fails a check for a cause that another's finding names, with a summary that says which.
void fail_with_another(Status& status, std::string summary);

}  // namespace sraudit
