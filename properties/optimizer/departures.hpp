#pragma once

#include <sraudit/properties/optimizer/course.hpp>

namespace sraudit::training {

/// How far the weights of a cell moved between two stops, in the mean, beside those of a reference.
struct Progress {
  /// Along the gradients, or toward zero: beside the steps that are due, or beside the decay that is.
  enum class Way { step, drift, decay };

  Cell cell;
  std::size_t from = 0;
  std::size_t to = 0;
  Way way = Way::step;
  double moved = 0;
  double due = 0;
  /// A difference below this could be the optimiser's resolution, or binary32's.
  double resolution = 0;
  /// The difference is beyond the tolerance, the resolution and chance.
  bool departs = false;
  /// The share of the weights that stayed just where they were.
  double stuck = 0;

  bool is(Way other) const { return way == other; }
  double ratio() const { return moved / due; }
  /// Orders departures: a factor of two either way weighs the same.
  double severity() const;
};

/// Null if the tensor was not in the state during the single steps.
const Storage* storage_of(const std::vector<Storage>& storages, const Cell& cell, std::string_view name);

/// Whether weights grow exponentially, which magnifies any difference between two runs.
bool runs_away(const Track& track, const Course& course);

/// For every cell: over each eighth of the run and over all of it, or for decay over all of it.
std::vector<Progress> compare_courses(Bench& bench, const Track& track, const std::vector<Storage>& storages,
                                      const Course& own, const Course& reference);

/// The weights of a cell as the optimiser holds them, with any compensation term or in their master copy.
std::vector<double> held_weights(const State& state, const Cell& cell, const Storage* storage);

/// Over a cell. NaN if the state has no such tensor.
double mean_magnitude(const State& state, const Cell& cell, std::string_view name);

}  // namespace sraudit::training
