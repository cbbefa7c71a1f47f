#pragma once

#include <sraudit/properties/operation_measures.hpp>

namespace sraudit {

/// Names the cause of each wrong result and probability, and enters the findings in the session. Returns the report
/// on the normal range. It may draw more, to tell causes apart.
RegionReport explain_operation(Inquiry& inquiry);

/// Enters only the findings that need no probabilities, in place of any before.
void report_wrong_results(Inquiry& inquiry);

}  // namespace sraudit
