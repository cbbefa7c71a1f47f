#pragma once

#include <sraudit/properties/arithmetic/trials.hpp>

namespace sraudit {

/// The formula that a kernel computes in place of the declared one, such as "x2 - x" where its operands are the other
/// way round. Nothing unless many results are stray and that formula gives nearly all of them.
std::optional<std::string_view> mistaken_formula(const Operation& operation, const std::vector<OperandTrial>& trials);

/// The step, such as "the product x * x2", that a kernel rounds to the destination first, now up and now down, as a
/// chain of stochastic operations does. Nothing unless that gives nearly all stray results and no fixed rule does.
std::optional<std::string_view> step_rounded_by_chance(const Operation& operation,
                                                       const std::vector<OperandTrial>& trials);

}  // namespace sraudit
