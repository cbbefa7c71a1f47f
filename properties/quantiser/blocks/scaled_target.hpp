#pragma once

#include <sraudit/properties/quantiser/blocks/calls.hpp>

namespace sraudit::quantiser {

/// What may come of one element under the scaling that its block has. Places are those of `place_of`.
struct ScaledTarget {
  /// x * tensor / scale + zero point, and how far a right kernel's own rounding may move it.
  Real value = 0;
  Real slack = 0;
  /// The places that a result may have, and among them the one nearest to the target.
  Real first = 0;
  Real last = 0;
  Real nearest = 0;
  /// The probabilities of any other result than the nearest that the contract allows.
  stats::Interval leaving{0, 1};
  /// By how many gaps the target is past the largest value, whatever the slack. Otherwise 0.
  Real excess = 0;
  /// A declared flush covers it, or its dequantised value cannot show which element it stands for.
  bool is_unjudged = false;

  bool is_representable() const { return first == last && excess == 0; }
};

/// Works out targets, and reads results.
class Targets {
 public:
  Targets(const Signature& signature, const Scheme& scheme, const Contract& contract);

  /// x is finite, and so are the scaling's parts. Neither scale is zero.
  ScaledTarget of(Real x, const Scaling& scaling) const;
  /// The place of a result: infinite for an infinity, and NaN for NaN or for what is no element under that scaling.
  Real read(Code y, const Scaling& scaling) const;
  /// The input at or just nearer to zero than the one whose target has that place, as far as the range allows.
  Code input_at(Real place, const Scaling& scaling) const;
  /// Whether the input, or the scale that it is divided by, is subnormal in a kernel's arithmetic.
  bool is_tiny(Real x, const Scaling& scaling) const;

 private:
  Real slack_of(Real quotient, const Scaling& scaling) const;
  /// The mean place of the reference's result.
  Real mean_place(Real place, bool mirrored) const;
  /// How far a dequantised value of that size may be from the exact product.
  Real blur(Real magnitude, const Scaling& scaling) const;

  const Signature& signature_;
  Domain inputs_;
  Reference reference_;
  Flush flush_;
  /// Of the arithmetic in which a kernel scales: 24 bits, or 53 if its inputs or scales have more.
  int precision_;
  /// The relative error of one rounding to an intermediate format that is declared for more than x. Otherwise 0.
  Real coarse_;
  Real lowest_;
  Real highest_;
  /// The elements of a block without a zero point need not use a most negative code that has no opposite.
  Real bottom_;
};

bool is_power_of_two(Real value);

}  // namespace sraudit::quantiser
