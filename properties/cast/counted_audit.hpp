#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// Counts the probabilities of a kernel that takes its bits, where its space is too large to enumerate: exactly on
/// chosen inputs, then against the model that fits them on many more. `every_input` makes that all of them.
/// Returns the inexact stretches that no layout fits, which are left to sampling.
std::vector<std::size_t> count_with_models(Session& session, bool every_input);

/// For stretches that no layout fits: runs every word on as many telling inputs as the budget allows.
void count_without_models(Session& session, std::span<const std::size_t> stretches);

}  // namespace sraudit
