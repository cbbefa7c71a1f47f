#pragma once

#include <optional>
#include <sraudit/oracle/neighbors.hpp>

namespace sraudit {

/// The inputs of one gap: 2^dropped evenly spaced values, or every real number.
struct Inputs {
  std::optional<int> dropped;
};

inline constexpr Inputs real_inputs{};
constexpr Inputs dropping_bits(int dropped) { return {dropped}; }

/// The mean of k / 2^N - v over a gap, in gaps, for a rule on magnitudes with N >= 1. Negative is toward zero.
Rational mean_bias(FiniteRule rule, Inputs inputs);

/// The largest |k / 2^N - v| in a gap. Over real inputs it is the least upper bound.
Rational worst_bias(FiniteRule rule, Inputs inputs);

/// A mean bias by cause. The two shares add up to it.
struct BiasCauses {
  /// The bias that real inputs would have.
  Rational limited_random_bits;
  Rational limited_precision_inputs;
};

BiasCauses bias_causes(FiniteRule rule, Inputs inputs);

/// How the values of `source` fall in a gap. Empty where they are unevenly spaced or do not fill it.
std::optional<Inputs> inputs_in(const Neighbors& gap, const Format& source);

/// The largest error over the values of `source` in a gap, however they are spaced.
Rational worst_bias(FiniteRule rule, const Neighbors& gap, const Format& source);

}  // namespace sraudit
