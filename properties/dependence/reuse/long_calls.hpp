#pragma once

#include <sraudit/properties/dependence/reuse/striped_call.hpp>

namespace sraudit {

/// Compares each part of a schedule's calls with ordinary calls: its probabilities, the dependence between its near
/// elements, and whether a seed repeats it. A kernel may have other code for any length, and for far indices.
void judge_long_calls(Prober& prober, Striper& striper, std::span<const StripedCall> calls);

}  // namespace sraudit
