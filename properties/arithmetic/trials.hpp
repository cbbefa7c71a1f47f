#pragma once

#include <sraudit/properties/cases/case_set.hpp>
#include <sraudit/properties/contract/operation.hpp>

/// The operands that are worth running, and what was seen of each set.
namespace sraudit {

struct OperandTrial {
  struct StrayResult {
    Source source;
    Code y = 0;
  };

  Operands operands{};
  Target target;
  /// The binade of a regular result.
  int exponent = 0;
  /// Of two regular addends: the first one's binade less the second's, and whether their signs differ.
  int distance = 0;
  bool subtracts = false;
  bool has_subnormal_operand = false;
  /// The trial whose result is the negative of this one's.
  std::optional<std::uint32_t> mirror;

  /// A result that the contract does not allow.
  std::optional<StrayResult> stray;
  /// The share of words that go up, and the layout under which they were counted unless all were run.
  std::optional<Fixed> counted;
  const Layout* layout = nullptr;
  /// Random draws. They guide the search, and decide nothing.
  std::uint64_t draws = 0;
  std::uint64_t ups = 0;
};

struct Trials {
  std::vector<OperandTrial> all;
  /// Trials whose results are evenly spaced across one gap, from its lower end on. Empty if no operands give that.
  std::vector<std::uint32_t> even_gap;
  /// They are all the operands that there are.
  bool is_exhaustive = false;

  /// Special values in every combination, then about `count` chosen ones with their mirrors; or every set of operands,
  /// if they have at most `exhaustive_bits` bits together. They keep to the ranges and the areas of `cases`.
  static Trials choose(const Operation& operation, const CaseSet& cases, std::uint64_t count, int exhaustive_bits,
                       Random& random);
  /// One set of operands and its mirror.
  static Trials at(const Operation& operation, const Operands& operands);

  bool has_strays() const;
};

/// The bits of all operands together.
int operand_bits(const Signature& signature);

/// Orders trials from simple to intricate: results nearer to 1, then positive, then operands of fewer set bits.
using Intricacy = std::tuple<Region, int, bool, int, Operands>;
Intricacy intricacy_of(const Signature& signature, const OperandTrial& trial);

}  // namespace sraudit
