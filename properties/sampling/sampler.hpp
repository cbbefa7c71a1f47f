#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// The draws made on one input, or on inputs taken at random from one gap.
struct Cell {
  /// For a whole gap, its first inexact input.
  Probe probe;
  bool whole_gap = false;
  /// The probabilities of going up that the contract allows.
  stats::Interval allowed{0, 1};
  /// How many evaluations the next call to `draw` adds.
  std::uint64_t wanted = 0;
  std::uint64_t draws = 0;
  std::uint64_t ups = 0;
  bool astray = false;

  static Cell of(const CaseSet& cases, const Probe& probe, std::uint64_t wanted);

  /// About -ln of the chance that a right kernel looks this wrong.
  double score() const { return stats::surprise(ups, draws, allowed); }
  double frequency() const { return static_cast<double>(ups) / static_cast<double>(draws); }
  Cell fresh() const { return {probe, whole_gap, allowed}; }
  /// With its Clopper-Pearson interval at that level.
  Sample sample(double log_level) const { return {ups, draws, stats::clopper_pearson(ups, draws, log_level)}; }
  Measurement measurement(const CaseSet& cases, double log_level) const {
    return cases.measure(probe, whole_gap, to_fixed(frequency()), sample(log_level));
  }
};

/// The cells, which must be alike, as one.
Cell pooled(std::span<const Cell> cells);

/// Judges `size` results of a call, from `lane` on, and adds those that are independent to a cell. `numbers` has their
/// cases, if they are of a whole gap.
void tally(CaseSet& cases, const Independence& independence, const Call& call, std::size_t lane, std::size_t size,
           Cell& cell, const Code* numbers = nullptr);

/// Makes the draws that each cell wants, packed into long calls. The cases keep any stray result.
void draw(Prober& prober, std::span<Cell> cells);

/// The evaluations that one independent draw takes.
std::uint64_t cost_of_draw(const Prober& prober);

/// Makes up to `count` more draws that are independent of each other and of all before, as far as the kernel
/// allows. Returns false when it can make none.
bool draw_independent(Prober& prober, Cell& cell, std::uint64_t count);

/// By how much a cell's frequency lies outside what is allowed.
double excess_of(const Cell& cell);

/// The score that each further draw of a cell that looks wrong should add.
double rate_of(const Cell& cell);

}  // namespace sraudit
