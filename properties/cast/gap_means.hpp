#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Enters the mean error of stretches that have a layout: from the oracle where a rule fits, and otherwise by
/// counting across the gaps that hold the worst inputs.
void measure_gap_means(CastSession& session);

/// For stretches with no layout and few enough words to run them all: fits a rule where each region's counts are
/// worst, and enters its mean.
void derive_gap_means(CastSession& session, std::span<const std::size_t> stretches);

}  // namespace sraudit
