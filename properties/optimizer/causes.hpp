#pragma once

#include <sraudit/properties/optimizer/departures.hpp>

namespace sraudit::training {

/// The courses on one track.
struct Runs {
  explicit Runs(Bench& bench) : optimizer(bench.optimizer), track(bench) {}

  /// The same optimiser in binary32 where there is one, whose state means what the tested one's does.
  const Course& twin();

  const Optimizer& optimizer;
  Track track;
  Course own;
  Course reference;
  /// Beside a reference of the user's, the twin is run only once a departure needs a cause.
  Course twin_apart;
};

struct CourseFindings {
  std::vector<Finding> steps;
  std::vector<Finding> decay;
};

/// Names the causes of the departures, the worst first. `has_fault` says that single steps have shown one.
CourseFindings explain(Bench& bench, const std::vector<Storage>& storages, Runs& runs, std::vector<Progress> all,
                       bool has_fault);

}  // namespace sraudit::training
