#pragma once

#include <array>
#include <sraudit/oracle/format.hpp>
#include <string>
#include <string_view>

namespace sraudit {

/// With v the position of |x| in its gap and r an N-bit random integer, a rule goes away from zero when
/// k + r >= 2^N. The rules differ in how they round v * 2^N to the integer k.
enum class Rule {
  fastest,    ///< down
  fast,       ///< to nearest, ties up
  even,       ///< to nearest, ties to even
  odd,        ///< to nearest, ties to odd
  ceiling,    ///< up: the kernel that tests r / 2^N < v
  half_down,  ///< to nearest, ties down: the kernel that tests (r + 1/2) / 2^N < v
  sticky,     ///< down, then the last bit set if anything was dropped
};

inline constexpr std::array all_rules{Rule::fastest, Rule::fast,      Rule::even,  Rule::odd,
                                      Rule::ceiling, Rule::half_down, Rule::sticky};
inline constexpr int most_random_bits = 64;

/// k, from the integer part of v * 2^N, the first bit after the point, and whether any later bit is set.
/// `half` and `rest` are 0 or 1. This is the only definition of the rules.
template <class Int>
constexpr Int round_count(Rule rule, Int whole, Int half, Int rest) {
  switch (rule) {
    case Rule::fastest:
      return whole;
    case Rule::fast:
      return whole + half;
    case Rule::even:
      return whole + (half & (rest | whole));
    case Rule::odd:
      return whole + (half & (rest | ~whole));
    case Rule::ceiling:
      return whole + (half | rest);
    case Rule::half_down:
      return whole + (half & rest);
    case Rule::sticky:
      return whole | half | rest;
  }
  return whole;
}

/// k for v = remainder / 2^dropped: how many of the 2^bits random integers go away from zero. Int must hold 2^bits.
template <class Int>
constexpr Int up_count(Rule rule, int bits, Int remainder, int dropped) {
  const int excess = dropped - bits;
  if (excess <= 0) return remainder << -excess;
  if (excess > static_cast<int>(8 * sizeof(Int))) return round_count<Int>(rule, 0, 0, remainder != 0);
  const Int halves = remainder >> (excess - 1);
  return round_count<Int>(rule, halves >> 1, halves & 1, halves << (excess - 1) != remainder);
}

/// A rule with its number of random bits.
struct FiniteRule {
  Rule rule = Rule::fastest;
  int bits = 0;
  /// The rule goes up toward plus infinity, not away from zero.
  bool on_signed_values = false;
  /// One more random integer goes up, even for a representable input: the comparison includes equality.
  bool inclusive = false;

  /// The rule that this one applies to the magnitudes of inputs of one sign.
  constexpr FiniteRule on_magnitudes(bool negative) const {
    if (!negative || !on_signed_values) return {rule, bits, false, inclusive};
    switch (rule) {
      case Rule::fastest:
        return {Rule::ceiling, bits};
      case Rule::ceiling:
        return {Rule::fastest, bits};
      case Rule::fast:
        return {Rule::half_down, bits};
      case Rule::half_down:
        return {Rule::fast, bits};
      default:
        return {rule, bits};
    }
  }

  /// k for a magnitude.
  constexpr Wide count(Position at) const {
    return up_count<Wide>(rule, bits, at.remainder, at.dropped) + (inclusive ? 1 : 0);
  }
  /// k for a magnitude at any position 0 <= v <= 1.
  Wide count(const Rational& v) const;
  /// k / 2^N.
  Rational probability(const Rational& v) const;
  /// "fastest:3" or "fastest:3:signed".
  std::string name() const;

  bool operator==(const FiniteRule&) const = default;
};

std::string_view rule_name(Rule rule);
/// "StochasticA", or empty where the P3109 draft has no such rule.
std::string_view p3109_name(Rule rule);
/// Takes the rule's own name, gfloat's or the P3109 draft's, in any letter case. Throws InputError.
Rule parse_rule(std::string_view name);
/// RULE:N or RULE:N:signed. Throws InputError.
FiniteRule parse_finite_rule(std::string_view text);
/// A count of random bits, from 1 to 64. Throws InputError.
int parse_bit_count(std::string_view text);

}  // namespace sraudit
