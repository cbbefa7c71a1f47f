#pragma once

#include <sraudit/properties/dependence/dependence.hpp>

namespace sraudit {

struct Schedule;

/// Runs the pair tests, and the index on a schedule, whose calls it judges too. The prober then relies on the draws
/// that they leave independent.
void test_sharing(Prober& prober, const Levels& levels, const Schedule& schedule);

}  // namespace sraudit
