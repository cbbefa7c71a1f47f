#pragma once

#include <sraudit/adapters/rows.hpp>
#include <sraudit/properties/cases/cast_cases.hpp>

/// What the parts that judge a capture share.
namespace sraudit {

/// The signature of one slot of a word.
inline Signature slot_signature(const Signature& whole) {
  return {whole.from, whole.to, whole.randomness, whole.output, whole.holder};
}

/// What is open about a row whose input was printed with too few digits.
struct Doubt {
  bool is_blurred = false;
  /// How far the reference's probability may be off.
  double chance = 0;
  /// The least and the greatest input that it may be, unless they lie outside its gap.
  std::optional<Position> lowest;
  std::optional<Position> highest;
  /// It is too great for the row to count toward a pass.
  bool is_coarse = false;
};

/// A row whose input lies between two neighbors.
struct RoundedRow {
  const Row& row;
  const Probe& probe;
  const Stretch& in;
  Outcome outcome;
  /// The reference's probability of going up. A declared layout has no use for it, and leaves it at a half.
  double chance;
  const Doubt& doubt;

  bool is_up() const { return outcome == Outcome::up; }
  Rank lower() const { return in.floor + in.gap_of(probe.index) * in.rank_step; }
};

/// A row as a draw. The outcome is stray, and the rest empty, for a row that is none.
struct RowDraw {
  Outcome outcome = Outcome::stray;
  bool is_blurred = false;
  double chance = 0;
  double doubt = 0;
  const Stretch* in = nullptr;
  Position at;
  /// The rank of the neighbor toward zero.
  Rank lower = 0;
};

/// Whether a row's randomness is its own, as far as the rows before it show.
enum class Freshness {
  fresh,
  fresh_for_input,  ///< only rows of other inputs had it
  reused,           ///< or, for a word, plainly chosen
};

inline Source source_of(const Row& row) { return {row.word, row.seed, row.index, 1, row.line}; }

inline bool is_rounded(const Stretch& in, const Probe& probe) { return in.in_range() && probe.at.remainder != 0; }

/// The reference's probability of going away from zero.
double chance_of(const Reference& reference, const Stretch& in, Position at);

/// Finds the stretch of inputs that come in any order.
class Locator {
 public:
  explicit Locator(const Cast& cast);

  /// The code must be a valid one of the source, in its usual spelling. The probe lasts until the next call.
  const Probe& operator()(Code x) {
    if (x != last_.x) find(x);
    return last_;
  }

 private:
  void find(Code x);

  const Cast* cast_;
  /// The lowest code of each stretch, in order, and its number.
  std::vector<Code> lowest_;
  std::vector<std::uint32_t> stretches_;
  /// For each value of code >> shift_, the first place in those that such a code can have.
  std::vector<std::uint32_t> starts_;
  int shift_ = 0;
  Probe last_;
};

}  // namespace sraudit
