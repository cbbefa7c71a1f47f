#pragma once

#include <sraudit/properties/contract/operation.hpp>
#include <sraudit/properties/run/prober.hpp>
#include <sraudit/stats/martingale.hpp>

namespace sraudit {

/// Sums of the same terms, one in each lane, with a call for each step. Odd lanes sum the negated terms.
///
/// Each term is under half a gap, so rounding to nearest never moves, and the exact sum stays in one binade, so that
/// errors can be stated in its gaps. They are errors of the magnitude.
class RunningSums {
 public:
  /// Ways to bet on a step's error, each from the past alone: that it is away from zero, that it is toward plus
  /// infinity, that it has the sign of the lane's error so far, or of its error 1, 2, 3 or 4 steps before.
  static constexpr std::size_t bets = 7;
  static constexpr std::size_t first_history_bet = 2;
  /// The few-bit rule that is drawn for comparison.
  static constexpr FiniteRule few_bits{Rule::fastest, 3};

  /// The errors after some steps.
  struct Stage {
    std::uint64_t steps = 0;
    /// Over the lanes.
    double mean = 0;
    double deviation = 0;
    double root_mean_square = 0;
    /// The tenth and ninetieth percentiles of their size.
    Bounds spread{};
    /// Of ideal SR on the results that the lanes met, of `few_bits` on the same, and of rounding to nearest.
    double ideal = 0;
    double with_few_bits = 0;
    double nearest = 0;
  };

  struct Step {
    Operands operands{};
    Target target;
    Source source;
    Code y = 0;
  };

  /// Empty when no operand can hold the running sum.
  static std::optional<RunningSums> plan(Prober& prober, const Operation& operation, std::uint64_t length);

  /// Takes one more step in every lane.
  void advance();
  Stage stage() const;
  /// The operands of a step from the start by that many gaps.
  Operands first_step(double gaps) const;
  /// Whether each lane's outcomes are those of one draw of its own.
  bool keeps_one_draw() const;

  std::uint64_t steps() const { return steps_; }
  std::size_t lanes() const { return lanes_.size(); }
  std::size_t stagnant_lanes() const;
  /// Those whose draws are independent.
  std::size_t lanes_bet_on() const;
  /// The exact sum's growth, in gaps, and the steps in which rounding to nearest moved.
  double growth() const { return growth_; }
  std::uint64_t nearest_moves() const { return nearest_moves_; }

  /// The winnings of each bet against the contract's reference, over the lanes that are independent.
  std::array<stats::Walk, bets> walks{};
  /// The steps that had something to round, the latest step of lane 0, and the first wrong result.
  std::uint64_t roundings = 0;
  Step latest;
  std::optional<Step> stray;

 private:
  struct Lane {
    Exact sum;
    double error = 0;
    /// Against the reference, in the gaps of each step: the total, and the signs of the last four.
    double surplus = 0;
    std::array<std::int8_t, 4> signs{};
    /// The least position that went up, and the greatest that went down.
    double least_up = 1;
    double greatest_down = 0;
    bool has_moved = false;
    /// Its entry in `moves_`.
    std::size_t move = 0;
  };

  /// The current step from one sum. Sums stay close together, so many lanes share it.
  struct Move {
    Exact from;
    Operands operands{};
    Target target;
    /// The sum after going down and after going up, and whether it then differs from `from`.
    std::array<Exact, 2> next;
    std::array<bool, 2> changes{};
    /// The target's gap in those of the binade, its position, and the reference's and `few_bits`' probabilities.
    double gap = 0;
    double v = 0;
    double due = 0;
    double few = 0;
    /// What a declared first rounding adds to the error.
    double first_error = 0;
  };

  RunningSums(Prober& prober, const Operation& operation, std::size_t holder, std::uint64_t length);
  Exact start(std::size_t lane) const;
  Operands operands_of(const Exact& sum, double gaps) const;
  double in_gaps(Exact value) const;
  Move move_from(const Exact& sum, double term) const;
  /// The entry of `moves_` for a sum, which is added if need be.
  std::size_t find_move(const Exact& sum, double term);
  bool is_bet_on(std::size_t lane) const;
  void bet(Lane& lane, const Move& move, bool up, bool counts);
  void settle(std::size_t index, Outcome outcome);
  void advance_nearest(double term);

  Prober* prober_;
  const Operation* operation_;
  /// The operand that holds the sum.
  std::size_t holder_;
  int binade_ = 0;
  int gap_exponent_ = 0;
  /// Terms are uniform on mean +- reach gaps.
  double mean_term_ = 0;
  double reach_ = 0;
  /// The tolerance of each step.
  double slack_;
  std::vector<Lane> lanes_;
  std::vector<Move> moves_;
  /// Where in `moves_` the sum with each hash was last put.
  std::array<std::uint16_t, 1024> move_by_hash_{};
  std::uint64_t steps_ = 0;
  double growth_ = 0;
  /// Summed over lanes and steps.
  double ideal_variance_ = 0;
  double few_bits_variance_ = 0;
  double few_bits_drift_ = 0;
  Exact nearest_sum_;
  double nearest_error_ = 0;
  std::uint64_t nearest_moves_ = 0;
};

}  // namespace sraudit
