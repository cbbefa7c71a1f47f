#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/contract/fixed.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/stats/binomial.hpp>

namespace sraudit {

/// A strict bound on an error. A bound of zero demands equality.
class Tolerance {
 public:
  explicit Tolerance(const Rational& gaps) : gaps_(gaps), limit_(to_fixed(gaps)) {}

  bool exceeded_by(Fixed error) const { return error != 0 && magnitude(error) >= limit_; }
  /// The largest error that passes.
  Fixed slack() const { return std::max<Fixed>(limit_ - 1, 0); }
  Tolerance doubled() const { return Tolerance(gaps_ * 2); }
  /// The probabilities that a sample must not be refused for.
  stats::Interval around(Fixed probability) const;
  /// From now on, `around` allows for the luck of a generator that has only that many independent draws.
  void allow_for_luck(std::optional<std::uint64_t> draws, double alpha);
  /// How far that luck may put a probability off.
  double luck(double probability) const;
  /// "2^-16 of a gap", or "equality".
  std::string text() const;

 private:
  Rational gaps_;
  Fixed limit_;
  /// The exponent of Bernstein's bound, for each of those draws.
  double luck_ = 0;
};

/// The probabilities that a contract asks for.
struct Reference {
  explicit Reference(const Contract& contract);

  /// Of going away from zero.
  Fixed probability(bool negative, Position at) const {
    return rule ? fixed_share(rule->on_magnitudes(negative).count(at), rule->bits) : to_fixed(at);
  }
  Rational exact_probability(bool negative, Position at) const;
  /// The reference's own mean bias over a gap of 2^dropped inputs.
  Fixed mean_bias(bool negative, int dropped) const;
  /// "ideal SR" or "fastest:3".
  std::string name() const;

  std::optional<FiniteRule> rule;
  Tolerance tolerance;
  Tolerance mean_tolerance;
};

/// The mean of v over a gap of 2^dropped inputs.
constexpr Fixed mean_position(int dropped) { return certain / 2 - fixed_share(1, dropped + 1); }

}  // namespace sraudit
