#pragma once

#include <sraudit/adapters/formula.hpp>
#include <sraudit/properties/cases/case_set.hpp>

namespace sraudit {

/// A binade of plain results, near 1 where the destination has that.
int home_binade(const Format& to);

/// Draws operands at random, with the odds tilted toward those on which arithmetic goes wrong.
class OperandChooser {
 public:
  /// Results are aimed this many binades below the least value, which is past a shift of 128 bits.
  static constexpr int deepest_underflow = 150;

  OperandChooser(const Signature& signature, Random& random);

  Operands next();
  /// Operands whose result is in that binade, and has something to round if any that were tried did.
  std::optional<Operands> in_binade(int binade);
  /// Operands whose first addend lies that many binades above the last, or below it if negative.
  std::optional<Operands> at_distance(int distance, bool subtracts);

 private:
  bool chance(std::uint64_t one_in) { return random_.below(one_in) == 0; }
  int between(int low, int high) { return low + static_cast<int>(random_.below(std::max(high - low, 0) + 1)); }
  const Format& format(std::size_t operand) const { return operand_format(signature_, operand); }

  int result_binade();
  /// A value of about that many bits: a head, a run of zeros or of ones, and a tail.
  Exact patterned(int binade, int precision);
  /// A weight is a value of the destination too.
  Code operand(std::size_t which, int binade, bool is_weight = false);
  Operands any_codes();
  /// x and x2 of a product, a quotient or a root in that binade.
  Operands factors(int binade, bool is_weight = false);
  /// The operands of a sum whose larger addend is in that binade.
  Operands terms(int binade);
  Operands terms(int binade, int distance, bool first_leads);
  /// Solves one operand for a patterned result in that binade.
  void aim(Operands& codes, int binade);

  const Signature& signature_;
  Op op_;
  const Format& to_;
  Random& random_;
};

}  // namespace sraudit
