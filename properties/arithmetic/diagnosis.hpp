#pragma once

#include <sraudit/properties/arithmetic/models.hpp>

namespace sraudit {

/// What an operation's kernel does in place of its contract, as far as one account covers it.
struct Diagnosis {
  /// Another formula that it computes.
  std::optional<std::string_view> mistaken;
  /// Most normal results are stray, so what the others do says nothing.
  bool is_mostly_wrong = false;
  /// The fit of normal results; the model that findings blame; and one that cannot be told from it.
  OperationFit normal;
  std::optional<OperationModel> cause;
  std::optional<OperationModel> twin;

  /// From the stray results alone, with no model.
  static Diagnosis of_strays(const OperationState& state);
  /// From probabilities too. It may draw more, to tell models apart.
  static Diagnosis of(OperationState& state);

  bool blames_first_rounding() const { return cause && cause->first; }
  /// The cause and its twin. Completes "the kernel ...".
  std::string describe_cause(Op op) const;
};

/// Says how to fix what a model does, and how to declare it if it holds everywhere.
void advise(const CaseSet& cases, const OperationModel& model, bool is_everywhere, Finding& finding);

}  // namespace sraudit
