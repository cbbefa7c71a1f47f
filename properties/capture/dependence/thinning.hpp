#pragma once

#include <sraudit/properties/capture/dependence/bets.hpp>

namespace sraudit {

/// Tests the probabilities on the rows that stay independent beside the dependence that the `lost` bets show: one from
/// each block of indices that it does not reach across, in each call or, if calls share draws, in one of them. Empty
/// unless they fail.
std::optional<Finding> refute_on_independent_rows(const CastCases& cases, const CapturedCalls& calls,
                                                  const Residuals& residuals, std::span<const Bet> lost,
                                                  double tolerance, double log_level);

}  // namespace sraudit
