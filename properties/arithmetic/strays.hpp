#pragma once

#include <sraudit/properties/arithmetic/diagnosis.hpp>

/// Findings on the results of an operation that no draw should give.
namespace sraudit {

/// What the stray results show, beside a diagnosis.
struct StrayCauses {
  bool flushes_results = false;
  bool flushes_operands = false;
  bool loses_carry = false;
  /// A step that is rounded first, now up and now down.
  std::optional<std::string_view> chance_step;
  /// The trials whose stray results come of the diagnosed first rounding.
  std::vector<std::size_t> diagnosed;

  /// Whether one of these causes would make a trial's probability wrong too.
  bool spoil(const OperandTrial& trial) const;
};

/// Says on which of the trials a fault was seen.
void set_extent(const OperationCases& cases, std::span<const std::size_t> touched, Finding& finding);

/// The check that a wrong result of that target fails.
CheckId check_judging(const Target& target);

/// Enters a finding for each cause but the diagnosed one, in place of any before.
StrayCauses report_strays(const OperationState& state, const Diagnosis& diagnosis);

/// Fails the checks that the diagnosed cause breaks. It gets a finding unless `probability` has named it.
void report_diagnosed_strays(const OperationState& state, const Diagnosis& diagnosis,
                             std::span<const std::size_t> trials, bool is_named);

}  // namespace sraudit
