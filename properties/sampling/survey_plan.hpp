#pragma once

#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {

/// Draws on inputs taken at random from one gap of a stretch.
Cell gap_cell(const CastCases& cases, std::size_t stretch, std::uint64_t gap, std::uint64_t wanted);

/// The first round of a survey. Its size does not depend on any result, so it can also say what a pass rules out.
struct SurveyPlan {
  /// Many inputs with few draws, for stray results and gross errors.
  std::vector<Cell> wide;
  /// In each stretch: inputs across the gap, one near each end, and a whole gap.
  std::vector<Cell> each;
  /// Inputs near both ends of a gap, at every power of two.
  std::vector<Cell> ladder;
  /// Few inputs with many draws, for small smooth bias.
  std::vector<Cell> deep;
  /// One gap of the home stretch, a call to each cell.
  std::vector<Cell> calls;
};

/// Plans for the stretches, which must be in the session's scope.
SurveyPlan plan_survey(CastSession& session, std::span<const std::size_t> stretches);

/// The input of the home stretch or its mirror on which a behaviour is soonest told from the reference, and the
/// score that each draw then adds. The rate is 0 when the behaviour keeps within the tolerance.
std::pair<Cell, double> most_telling(const CastSession& session, const Behaviour& behaviour,
                                     const Tolerance& tolerance);

}  // namespace sraudit
