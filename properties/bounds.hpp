#pragma once

#include <sraudit/properties/survey_plan.hpp>

/// What can be said of the size of a bias.
namespace sraudit {

/// The interval of a measurement's error. Both ends are the error itself where it is exact.
Bounds error_bounds(const Measurement& measurement);
/// The same for its bias.
Bounds bias_bounds(const Measurement& measurement);

/// The largest and the least magnitude within an interval.
double reach(Bounds bounds);
double least_size(Bounds bounds);

/// The mean of a stretch's first gap under ideal SR or a rule, from the oracle.
Measurement derived_mean(const Session& session, std::size_t stretch, const Behaviour& behaviour);

/// The cells, which must be alike, as one.
Cell pooled(std::span<const Cell> cells);

/// States what the first round of a survey rules out, and its estimate of the bias.
void state_bounds(Session& session, const SurveyPlan& drawn);

/// Draws until the error is bounded by `session.options.certify`, or says what budget that would take.
void certify(Session& session);

}  // namespace sraudit
