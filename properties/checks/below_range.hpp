#pragma once

#include <sraudit/properties/checks/strays.hpp>

/// Inputs below the range of an unsigned format, and the conventions that kernels have for them.
namespace sraudit {

Finding below_range_finding(const CastCases& cases, StrayGroup group);

}  // namespace sraudit
