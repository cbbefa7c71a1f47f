#pragma once

#include <sraudit/properties/capture/dependence/calls.hpp>
#include <sraudit/stats/wager.hpp>

/// The ways in which a capture's outcomes might depend on each other or on their place, each as a wager.
namespace sraudit {

/// For each of the calls' elements: its outcome less its probability, and a bound on the variance of that. Both are 0
/// where it is no draw.
struct Residuals {
  std::vector<float> residual;
  std::vector<float> variance;
  /// The reference's probability, whether the input lies below the normal range, and its exponent.
  std::vector<float> chance;
  std::vector<bool> is_small;
  std::vector<std::int16_t> binade;
};

struct Bet {
  enum class Kind {
    // Within a call.
    lag,        ///< elements `amount` apart
    any_pair,   ///< elements whose places are not known
    binade,     ///< elements of one binade, wherever they lie
    slots,      ///< the slots `amount` and `other` of one word
    residue,    ///< indices that are `other` modulo `amount`
    magnitude,  ///< indices of `amount` bits
    tail,       ///< elements after the last whole vector of `amount`
    last,
    // Between calls.
    next_call,    ///< calls `amount` apart
    next_seed,    ///< a seed and a slightly greater one
    seed_bit,     ///< seeds that differ in the bit `amount`
    offset_step,  ///< offsets about 2^amount apart
  };

  Kind kind;
  std::uint64_t amount = 0;
  std::uint64_t other = 0;
  stats::Wager wager;
  /// The log of the number of bets that it was picked from, after seeing the outcomes.
  double log_choices = 0;
  /// The element that it is shown by, and the one that it was paired with.
  std::size_t element = 0;
  std::optional<std::size_t> partner;

  /// Of pairs of rows with like probabilities.
  double correlation() const { return std::clamp(wager.won / (wager.staked / 2), -1.0, 1.0); }
  bool ignores_places() const { return kind == Kind::any_pair || kind == Kind::binade; }
  CheckId check() const {
    return kind >= Kind::next_call ? CheckId::streams : kind >= Kind::tail ? CheckId::batch : CheckId::lanes;
  }
};

/// Only the bets on distances within a call.
std::vector<Bet> place_bets_on_lags(const CapturedCalls& calls, const Residuals& residuals, RowColumns columns);
/// The list depends on the calls' shapes and the inputs, and not on the residuals.
std::vector<Bet> place_bets(const CapturedCalls& calls, const Residuals& residuals, const Signature& signature,
                            RowColumns columns);

}  // namespace sraudit
