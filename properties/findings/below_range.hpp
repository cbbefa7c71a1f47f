#pragma once

#include <sraudit/properties/findings/strays.hpp>

/// Inputs below the range of an unsigned format, and the conventions that kernels have for them.
namespace sraudit {

/// In the order of `BelowRange`.
inline constexpr std::array<std::string_view, 4> below_range_names{"saturate", "nan", "magnitude", "wrap"};

/// The id of the fact whose value is the name of `undeclared_convention`.
inline constexpr std::string_view convention_fact = "below-range-convention";

/// A convention that allows every wrong result that was seen below the range, where the contract declares none.
/// Only an audit under it shows whether the kernel keeps to it.
std::optional<BelowRange> undeclared_convention(const Session& session);

Finding below_range_finding(const Session& session, StrayGroup group);

}  // namespace sraudit
