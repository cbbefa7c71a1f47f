#pragma once

#include <sraudit/properties/run/session.hpp>

namespace sraudit {

/// Scores at which a cell is worth confirming, needs no more search, and is beyond chance.
inline constexpr double suspicious_cell = 9;
inline constexpr double promoted_cell = 16;
inline constexpr double evident_cell = 30;

/// The draws made on one input, or on inputs taken at random from one gap.
struct Cell {
  /// For a whole gap, its first inexact input.
  Probe probe;
  bool whole_gap = false;
  /// The probabilities of going up that the contract allows.
  stats::Interval allowed{0, 1};
  /// How many draws the next call to `draw` adds.
  std::uint64_t wanted = 0;
  std::uint64_t draws = 0;
  std::uint64_t ups = 0;
  bool astray = false;

  static Cell of(const Session& session, const Probe& probe, std::uint64_t wanted);
  static Cell of_gap(const Session& session, std::size_t stretch, std::uint64_t gap, std::uint64_t wanted);

  /// About -ln of the chance that a right kernel looks this wrong.
  double score() const { return stats::surprise(ups, draws, allowed); }
  double frequency() const { return static_cast<double>(ups) / static_cast<double>(draws); }
  Cell fresh() const { return {probe, whole_gap, allowed}; }
  /// With its Clopper-Pearson interval at that level.
  Measurement measurement(const Session& session, double log_level) const;
};

/// Makes the draws that each cell wants, packed into long calls. Stray results go to the ledger.
void draw(Session& session, std::span<Cell> cells);

/// Makes up to `count` more draws that are independent of each other and of all before, as far as the kernel
/// allows. Returns false when it can make none.
bool draw_independent(Session& session, Cell& cell, std::uint64_t count);

/// Tests a suspect on fresh draws, at most `most` of them, at a level taken from the false-alarm budget. `rate` is the
/// score for each draw that the search saw.
struct Confirmation {
  /// Set when the probability is outside what is allowed.
  std::optional<Measurement> refuting;
  /// The draws ran out while it still looked wrong.
  bool open = false;
  bool astray = false;
};
Confirmation confirm(Session& session, const Cell& suspect, double rate, std::uint64_t most);

/// By how much a cell's frequency lies outside what is allowed.
double excess_of(const Cell& cell);

/// The score that each further draw of a cell that looks wrong should add.
double rate_of(const Cell& cell);

/// Doubles the draws of cells that look wrong, for as long as they look more so each time. A real error's score
/// doubles with its draws, and chance does not keep up.
void race(Session& session, std::vector<Cell>& cells);

}  // namespace sraudit
