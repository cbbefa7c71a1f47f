#pragma once

#include <algorithm>
#include <cstdint>

namespace sraudit {

/// Which draws are independent: as declared, and then as `lanes` and `streams` have found. The rest of an audit is
/// judged on those.
struct Independence {
  /// Elements of a call that lie this far apart, or further,
  std::size_t stride = 1;
  /// and less than this, unless it is 0.
  std::uint64_t period = 0;
  /// Only the element at `fair_lane` of each call counts, a position that is as fair as most.
  bool is_one_in_call = false;
  std::size_t fair_lane = 32;

  enum class Calls {
    independent,
    cycle,    ///< all take their draws from one period of a generator
    sharing,  ///< they may all have the same draws
    keyed,    ///< each input has one draw, wherever it stands, so that no input has a probability
  };
  Calls calls = Calls::independent;

  /// How many elements of a run of them may be counted, at `stride`.
  std::uint64_t span() const { return is_one_in_call ? 1 : period != 0 ? period : ~std::uint64_t{0}; }
  /// Whether all elements of a call of that length are independent.
  bool holds_within(std::size_t length) const { return stride == 1 && span() >= length; }
  bool holds_between_calls() const { return calls == Calls::independent; }

  /// How many times a draw may have come among that many evaluations, with a margin for the luck of the cycle.
  double repeats(std::uint64_t evaluations) const {
    const std::uint64_t times = period == 0 ? 1 : 2 * (1 + evaluations / period);
    return static_cast<double>(times);
  }
  /// How many of them may depend on any one. It divides the exponent of a tail bound (Janson, 2004).
  double sharers(std::uint64_t evaluations) const { return static_cast<double>(stride) * repeats(evaluations); }

  bool operator==(const Independence&) const = default;
};

}  // namespace sraudit
