#pragma once

#include <sraudit/properties/prediction.hpp>

namespace sraudit {

/// The results of one stretch that differed from their predictions: a few of them, the same few on any number of
/// threads.
struct Mismatches {
  static constexpr std::size_t most = 32;

  std::vector<Stray> kept;
  /// There were more than these.
  bool dropped = false;

  void add(const Stray& mismatch);
};

using Predictions = std::map<std::size_t, Prediction>;
using SweepResult = std::map<std::size_t, Mismatches>;

/// Checks consecutive inputs against their predictions, at close to the kernel's own speed. It takes every
/// input of the stretches, or with `inputs` about that many, spread over all of them.
SweepResult sweep(Session& session, const Predictions& predictions, std::optional<std::uint64_t> inputs);

/// Runs as many words as `evaluations` allow on the first and last input of a gap of each stretch, every word if it
/// can.
SweepResult sweep_words(Session& session, const Predictions& predictions, std::uint64_t evaluations);

/// What several threads found, as one.
SweepResult merged(std::span<const SweepResult> results);

/// The evaluations that a sweep of that many inputs makes, at most.
constexpr Wide sweep_cost(Wide inputs) { return inputs * 9 / 4; }

}  // namespace sraudit
