#pragma once

#include <deque>
#include <sraudit/properties/arithmetic/cases.hpp>
#include <sraudit/properties/sampling/search.hpp>

/// The probabilities of an operation's trials: counted where words can be, and otherwise sampled.
namespace sraudit {

/// The state of an operation's audit. A Measurement's index is that of a trial.
struct OperationState {
  Prober& prober;
  OperationCases& cases;
  Scorecard& card = prober.card;
  const Operation& operation = cases.operation;
  Trials& trials = cases.trials;

  /// Probabilities that were confirmed to break the tolerance: one for each kind of result that has any.
  std::vector<Measurement> refuting;
  /// The even gap's mean, and whether it was confirmed to break the mean tolerance.
  std::optional<Measurement> mean;
  bool mean_refuted = false;
  std::optional<Asymmetry> asymmetry;
  Evidence evidence = Evidence::sampled;
  std::deque<Layout> layouts;

  Cell cell(std::size_t trial, std::uint64_t wanted) const { return Cell::of(cases, cases.numbered(trial), wanted); }
  /// Whether its count breaks the tolerance, or its draws evidently do.
  bool looks_wrong(std::size_t trial) const;
};

/// Kinds of result whose faults are confirmed and named apart.
enum class ResultKind { normal, of_subnormal_operand, below_normal };

inline constexpr std::array result_kinds{ResultKind::normal, ResultKind::of_subnormal_operand,
                                         ResultKind::below_normal};

/// Results outside the range, which have no probability, count as the last kind.
inline ResultKind kind_of_result(const OperandTrial& trial) {
  if (trial.target.region != Region::normal) return ResultKind::below_normal;
  return trial.has_subnormal_operand ? ResultKind::of_subnormal_operand : ResultKind::normal;
}

/// Runs every trial with random draws, and a share of those with one right result far more often.
void run_every_trial(OperationState& state);

/// For a kernel that takes its bits: counts what it can, and confirms the counts that fail.
void count_trials(OperationState& state);

/// Compares chosen words of every trial with the declared layout.
void compare_with_layout(OperationState& state);

/// Samples the trials that were not counted. It searches as it likes, and keeps what fresh draws confirm.
void sample_trials(OperationState& state);

}  // namespace sraudit
