#pragma once

#include <sraudit/oracle/neighbors.hpp>

/// The parts of `sraudit oracle` and `sraudit profiles` that the Python module has too.
namespace sraudit::cli {

/// Throws InputError, with the format's range, where x has no neighbors.
Neighbors neighbors_within(const Format& format, const Rational& x);

/// Throws InputError, with the range, where `to` has no gap at x or `from` has no inputs around it.
Neighbors gap_within(const Format& to, const Rational& x, const std::optional<Format>& from);

/// The `bias` of `sraudit profiles --json`. Without `from`, it is over real inputs.
std::string gap_bias_json(FiniteRule rule, const Neighbors& gap, const std::optional<Format>& from);

}  // namespace sraudit::cli
