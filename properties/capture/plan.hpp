#pragma once

#include <functional>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/adapters/rows.hpp>
#include <sraudit/properties/options.hpp>

/// Inputs to run elsewhere, chosen without seeing any result, for `verify` to judge.
namespace sraudit {

/// The rows of a plan when `options.budget` is empty.
std::uint64_t default_plan_size(const Signature& signature, const Options& options);

/// The columns that a plan's rows need beside x and the kernel's randomness.
RowColumns plan_columns(const Signature& signature);

/// Hands over the rows, at most the budget in all, and without results. A kernel without words gets one call at a time.
/// With words the rows are one call in all, handed over in parts. One seed gives one plan. Throws InputError.
void make_plan(const Signature& signature, const Options& options,
               const std::function<void(std::span<const Row>)>& take);

/// Why a right kernel's results on the plan would be inconclusive, or leave some binades out. Empty if neither.
std::string shortfall_of_plan(const Signature& whole, const Options& asked);

}  // namespace sraudit
