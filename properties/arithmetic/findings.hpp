#pragma once

#include <sraudit/properties/arithmetic/diagnosis.hpp>

namespace sraudit {

/// Enters the findings on an operation's results and probabilities in the session, with each cause named once. It may
/// draw more, to tell causes apart.
void report_findings(OperationState& state, const Diagnosis& diagnosis);

}  // namespace sraudit
