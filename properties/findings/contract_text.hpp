#pragma once

#include <sraudit/properties/cases/case_set.hpp>

namespace sraudit {

/// "amd-hip: fastest:20, to equality, on bits[19:0], saturating".
std::string describe_contract(const CaseSet& cases);

/// Completes "NaN should give ...".
std::string describe_special(const Special& special, const Format& to);

}  // namespace sraudit
