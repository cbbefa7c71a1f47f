#pragma once

#include <map>
#include <set>
#include <sraudit/properties/ledger/ledger.hpp>

namespace sraudit {

/// The results of one stretch that differed from their predictions: a few of them, the same few in any order.
struct Mismatches {
  static constexpr std::size_t most = 32;

  std::vector<Stray> kept;
  /// There were more than these.
  bool dropped = false;

  void add(const Stray& mismatch);
};

using SweepResult = std::map<std::size_t, Mismatches>;

/// A stretch, and the index of an input in it.
using InputPlace = std::pair<std::size_t, std::uint64_t>;

/// The words that went up on some of the inexact inputs of one gap.
struct GapSum {
  Wide ups = 0;
  std::uint64_t inputs = 0;
};

/// Consecutive inputs that have been run with some of their words.
struct WordCounts {
  std::uint64_t words = 0;
  /// For each input, how many went up, and whether any gave a stray result.
  std::vector<std::uint64_t> ups;
  std::vector<std::uint8_t> astray;

  void merge(const WordCounts& other);
};

/// What some units of a pass have shown. Merging is commutative and associative, and needs no session, so neither the
/// order of the units nor the thread, rank or run that made them leaves a trace.
struct Observations {
  std::map<std::size_t, Record> records;
  SweepResult mismatches;
  /// Gaps and inputs that are too much work for one unit, each under its first input.
  std::map<InputPlace, GapSum> gap_sums;
  std::map<InputPlace, WordCounts> word_counts;

  void merge(const Observations& other);
  /// Moves the records of these stretches out of a ledger.
  void drain(Ledger& ledger, const std::set<std::size_t>& stretches);
};

}  // namespace sraudit
