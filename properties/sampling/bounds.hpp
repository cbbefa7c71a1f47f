#pragma once

#include <sraudit/properties/sampling/survey_plan.hpp>

/// What can be said of the size of a bias.
namespace sraudit {

/// States what the first round of a survey rules out, and its estimate of the bias.
void state_bounds(CastSession& session, const SurveyPlan& drawn);

/// Draws until the error is bounded by `session.options.certify`, or says what budget that would take.
void certify(CastSession& session);

}  // namespace sraudit
