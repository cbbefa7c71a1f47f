#pragma once

#include <sraudit/properties/arithmetic/measures.hpp>

namespace sraudit {

/// A known way to compute an operation and round it, right or wrong.
struct OperationModel {
  /// Empty when it computes what the contract says.
  std::optional<FirstRounding> first;
  Behaviour last;

  /// The value that it rounds, on the destination's grid.
  Target target(const Operation& operation, const OperandTrial& trial) const;
  /// Its probability of giving the result that is up for the trial. Empty when it cannot give what was seen.
  std::optional<Fixed> probability(const Operation& operation, const OperandTrial& trial) const;
  /// Whether it says nothing certain of a trial.
  bool leaves_open(const Operation& operation, const OperandTrial& trial) const;
  bool explains(const Operation& operation, const OperandTrial& trial) const;
  Cause cause() const { return first ? Cause("rounded-first") : last.cause(); }
  /// Completes "the kernel ...".
  std::string describe(Op op) const;
};

/// The likeliest models of some trials. Where there are two they cannot be told apart, as three random bits cannot from
/// a result that is first truncated to three more bits than the destination has.
struct OperationFit {
  /// One that rounds nothing first, and one that does.
  std::optional<OperationModel> plain;
  std::optional<OperationModel> rounding;
  /// Sampling left no other rule that is nearly as likely as `plain`.
  bool is_sure = true;

  explicit operator bool() const { return plain || rounding; }
};

/// Fits the trials for which `covers` holds, drawing more where that tells models apart. A first rounding is looked for
/// only if one of those trials is wrong. A lenient fit may leave a few wrong trials to other causes.
OperationFit fit_models(OperationState& state, const std::function<bool(const OperandTrial&)>& covers,
                        bool is_lenient = false);

}  // namespace sraudit
