#pragma once

#include <sraudit/properties/contract/behaviour.hpp>
#include <sraudit/properties/contract/reference.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit {

/// Where an element's randomness came from.
struct Source {
  std::uint64_t word = 0;
  std::uint64_t seed = 0;
  std::size_t lane = 0;
  std::size_t length = 1;
  /// Where a capture has it, counted from 1. Otherwise 0.
  std::uint64_t line = 0;

  static Source of(const Call& call, std::size_t lane) {
    return {call.words.width == 0 ? 0 : call.words.get(lane), call.seed, lane, call.size};
  }
};

/// One result that the contract does not allow.
struct Stray {
  Probe probe;
  Source source;
  Code y = 0;
};

/// Draws that were counted in place of every word.
struct Sample {
  std::uint64_t ups = 0;
  std::uint64_t draws = 0;
  stats::Interval interval{0, 1};
};

/// The probability of going away from zero: of one input, or on average over the gap that starts at it.
struct Measurement {
  std::size_t stretch = 0;
  std::uint64_t index = 0;
  Fixed up = 0;
  /// Against the contract's reference, and against ideal SR.
  Fixed error = 0;
  Fixed bias = 0;
  /// Empty when `up` is exact. A mean over chosen inputs has an interval and no draws.
  std::optional<Sample> sample;
};

/// Whether a measurement breaks the tolerance. A sample does only with its whole interval.
bool breaks(const std::optional<Measurement>& measurement, const Tolerance& tolerance);

struct Asymmetry {
  Measurement one;
  Measurement other;

  Fixed difference() const { return magnitude(one.error - other.error); }
};

/// All that is known of one stretch.
struct Record {
  /// The simplest result that is no neighbor or breaks a policy, the simplest representable input that moved, and
  /// the simplest result that differs from the declared layout's.
  std::optional<Stray> stray;
  std::optional<Stray> moved;
  std::optional<Stray> misplaced;
  /// A bit for each Class of result seen outside the range.
  unsigned classes = 0;

  /// The largest error among inputs with no stray result, the largest among the others, and the largest bias.
  std::optional<Measurement> worst;
  std::optional<Measurement> worst_astray;
  std::optional<Measurement> most_biased;
  /// The gaps with the largest mean error and mean bias.
  std::optional<Measurement> worst_mean;
  std::optional<Measurement> most_biased_mean;
  std::optional<Asymmetry> asymmetry;

  /// Inputs whose probability was counted, and those among them that break the tolerance.
  std::uint64_t counted = 0;
  std::uint64_t violating = 0;
  /// A search found it far off, and a like input was confirmed to be.
  bool suspected = false;
  /// The catalogue's behaviours that explain everything measured here. Empty until something is.
  std::optional<std::vector<std::uint16_t>> fitting;

  bool fits(std::size_t behaviour) const { return !fitting || std::ranges::binary_search(*fitting, behaviour); }
  /// Adds what another record of the same stretch holds.
  void merge(const Record& other);
};

/// Collects observations. Its contents do not depend on their order, so threads can keep their own and merge them.
class Ledger {
 public:
  Ledger(const Cast& cast, const Reference& reference, const std::vector<Behaviour>& behaviours);

  const Record& operator[](std::size_t stretch) const { return records_[stretch]; }
  Record& operator[](std::size_t stretch) { return records_[stretch]; }

  /// Judges a result, and keeps it if it is stray.
  Outcome see(const Probe& probe, const Source& source, Code y) {
    const bool usual = (y == probe.down || y == probe.up) && (*cast_)[probe.stretch].in_range();
    return usual ? cast_->judge(probe, y) : see_unusual(probe, source, y);
  }
  void misplaced(const Probe& probe, const Source& source, Code y);

  Measurement measure(std::size_t stretch, std::uint64_t index, Fixed up, std::optional<Sample> sample = {}) const;
  /// The gap that starts at `index`.
  Measurement measure_gap(std::size_t stretch, std::uint64_t index, Fixed up, std::optional<Sample> sample = {}) const;

  /// `size` inexact inputs of one gap, from `index` on, have the exact probability `up`.
  void count(std::size_t stretch, std::uint64_t index, std::uint64_t size, Fixed up, bool astray);
  void record(const Measurement& input, bool astray = false);
  void record_gap(const Measurement& gap);
  /// The measurements of x and of -x.
  void compare(const Measurement& one, const Measurement& other);

  /// Keeps only the behaviours of a stretch for which keep(behaviour) holds.
  template <class Keep>
  void narrow(std::size_t stretch, Keep keep) {
    std::erase_if(fitting(stretch), [&](std::uint16_t behaviour) { return !keep((*behaviours_)[behaviour]); });
  }

  /// Drops a stretch's probabilities, when the model behind them was refuted.
  void forget_counts(std::size_t stretch);
  void merge(const Ledger& other);

 private:
  Outcome see_unusual(const Probe& probe, const Source& source, Code y);
  std::vector<std::uint16_t>& fitting(std::size_t stretch);

  const Cast* cast_;
  const Reference* reference_;
  const std::vector<Behaviour>* behaviours_;
  std::vector<Record> records_;
};

/// Orders inputs from simple to intricate: nearer to 1, then positive, then fewer set bits, then smaller.
bool is_simpler(const Cast& cast, std::size_t stretch, std::uint64_t index, std::size_t other_stretch,
                std::uint64_t other_index);

/// The interval of a measurement's error. Both ends are the error itself where it is exact.
Bounds error_bounds(const Measurement& measurement);
/// The same for its bias.
Bounds bias_bounds(const Measurement& measurement);

/// The largest and the least magnitude within an interval.
double reach(Bounds bounds);
double least_size(Bounds bounds);

}  // namespace sraudit
