#pragma once

#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/properties/contract/fixed.hpp>

namespace sraudit {

/// A known way to go up, right or wrong: a formula for the probability that a kernel's can be compared with.
struct Behaviour {
  enum class Kind {
    ideal,
    nearest_even,
    rule,           ///< `rule`; with no bits it is a deterministic mode
    rounded_first,  ///< the input is rounded by `rule.rule` to `amount` significant bits, and then ideally
    fifty_fifty,
    inclusive,      ///< `fastest`, and one more of the 2^amount integers goes up
    scaled,         ///< v * 2^amount
    deterministic,  ///< every input always goes the same way
    short_noise,    ///< the noise covers only 2^-amount of the gap
    normal_noise,   ///< the noise has the size it has where `amount` bits are dropped
  };

  Kind kind = Kind::ideal;
  FiniteRule rule;
  int amount = 0;
  /// For `rounded_first`: the narrower format's smallest value is 2^quantum, if it is a known one.
  std::optional<int> quantum;

  /// How far from an inexact formula a probability may be: what sixteen random bits can cause.
  static constexpr Fixed leeway = fixed_share(1, 16) - 1;

  /// Of going away from zero.
  Fixed probability(const Stretch& in, std::uint64_t index) const;
  /// Whether an exact probability agrees. A formula that leaves out the count of random bits need only come close.
  bool explains(const Stretch& in, std::uint64_t index, Fixed observed) const;

  /// Whether it is ideal SR, or a rule with random bits: what `identified` can name.
  bool is_stochastic_rule() const { return kind == Kind::ideal || (kind == Kind::rule && rule.bits > 0); }
  /// Whether it is far enough from every other behaviour that a few draws name it.
  bool is_plain_fault() const {
    return !is_stochastic_rule() && kind != Kind::rounded_first && kind != Kind::inclusive;
  }
  /// Whether `probability` is exact, and so predicts each word's result.
  bool is_exact() const { return kind <= Kind::inclusive; }

  Cause cause() const;
  /// Completes "the kernel ...".
  std::string describe() const;
  /// What an author would change, for inputs that drop that many bits.
  std::string fix(int dropped) const;
};

/// Every behaviour that a kernel of this signature could have, the simplest explanations first.
std::vector<Behaviour> catalogue(const Signature& signature);

}  // namespace sraudit
