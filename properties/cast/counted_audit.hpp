#pragma once

#include <sraudit/properties/counting/counting.hpp>

namespace sraudit {

/// Enters an input and its mirror in the ledger.
void enter(CastSession& session, const Probe& probe, const Count& count, const std::optional<Count>& mirror = {});

/// Runs every word on the input of `--at` and its mirror, in long calls, and enters all in the ledger.
void enumerate_one_input(CastSession& session);

/// Counts the probabilities of a kernel that takes its bits, where its space is too large to enumerate: exactly on
/// chosen inputs, then against the model that fits them on many more. `every_input` makes that all of them.
/// Returns the inexact stretches that no layout fits, which are left to sampling.
std::vector<std::size_t> count_with_models(CastSession& session, bool every_input);

/// For stretches that no layout fits: runs every word on as many telling inputs as the budget allows.
void count_without_models(CastSession& session, std::span<const std::size_t> stretches);

}  // namespace sraudit
