#pragma once

#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/arithmetic/diagnosis.hpp>

namespace sraudit {

/// How normal results fall in a gap: on every real number, unless few bits are ever dropped.
Inputs normal_inputs(const Trials& trials);

/// What an operation behaves as in the normal range, and its bias there.
RegionReport report_normal_range(const OperationState& state, const Diagnosis& diagnosis);

/// What a check saw on the trials, by the regions of their results.
std::set<std::pair<Region, Verdict>> seen_by_region(const OperationState& state, CheckId id);

}  // namespace sraudit
