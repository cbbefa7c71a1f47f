#pragma once

#include <sraudit/properties/run/prober.hpp>

/// From a scorecard to a result. Checks whose probes have not all run are inconclusive, unless they failed.
namespace sraudit {

Check conclude(const CaseSet& cases, const Scorecard& card, CheckId id, const Status& status);

/// A result that is a or b, and b with probability P, has the variance P(1 - P) in gaps squared. So `variance` has
/// nothing of its own to measure, and this is its verdict.
Check variance_from(const Check& neighbors, const Check& probability);

/// `prober` is null where no kernel ran.
Part summarize(const CaseSet& cases, const Scorecard& card, const Prober* prober);

}  // namespace sraudit
