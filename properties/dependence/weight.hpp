#pragma once

#include <sraudit/properties/dependence/dependence.hpp>

/// How much a dependence matters. Each result stays unbiased, so it is the error of sums that changes.
namespace sraudit {

/// Of two results with that correlation. `scope` says who meets it.
void weigh_pair(Finding& finding, double correlation, std::string_view scope);
/// Of calls that all have that correlation, place for place.
void weigh_steps(Finding& finding, double correlation);
/// Of a call in which each draw comes that many times, on average over its elements.
void weigh_copies(Finding& finding, double copies, std::uint64_t length);

/// The dependence between near elements of a call.
struct Nearness {
  /// At the distances 1, 2 and so on, on inputs from all over a gap.
  std::vector<double> correlations;
  /// The error of a sum of consecutive results, over that with independent draws.
  double sum_error = 1;

  static Nearness measure(Prober& prober);
  /// Whether there is more to see than chance.
  bool is_plain() const;
  std::string text() const;
};

/// The furthest distance at which draws are seen to depend on each other, on the levels and on `suspect`. Empty if
/// there is none, or no end to them.
std::optional<std::size_t> measure_reach(Prober& prober, const Levels& levels, const Pattern& suspect);

}  // namespace sraudit
