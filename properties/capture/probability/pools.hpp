#pragma once

#include <sraudit/properties/cases/cast_cases.hpp>

/// The test of rows that are pooled although their probabilities differ.
namespace sraudit {

/// Independent rows, of which `due` should go up on average.
struct Draws {
  std::uint64_t ups = 0;
  std::uint64_t rows = 0;
  double due = 0;

  /// For ranking only. Each probability may be off by the tolerance.
  double surprise(double tolerance) const;
  /// The log of the p-value.
  double log_p(double tolerance) const;
};

/// The finding for a pool that fails, with one of its rows. `where` is empty, or starts with a space.
Finding wrong_pool(const CastCases& cases, const Probe& probe, std::uint64_t line, const std::string& where,
                   const Draws& draws);

}  // namespace sraudit
