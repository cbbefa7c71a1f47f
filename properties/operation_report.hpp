#pragma once

#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/operation_diagnosis.hpp>

namespace sraudit {

/// How normal results fall in a gap: on every real number, unless few bits are ever dropped.
Inputs normal_inputs(const Trials& trials);

/// What an operation behaves as in the normal range, and its bias there.
RegionReport report_normal_range(const Inquiry& inquiry, const Diagnosis& diagnosis);

}  // namespace sraudit
