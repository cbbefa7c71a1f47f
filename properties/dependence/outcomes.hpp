#pragma once

#include <sraudit/properties/run/prober.hpp>
#include <sraudit/stats/dependence.hpp>

namespace sraudit {

/// The inputs of a call: one at the even positions and one at the odd.
struct Pattern {
  Probe even;
  Probe odd;
  /// How many elements past an aligned start its arrays lie.
  std::size_t shift = 0;

  static Pattern of(const Probe& probe, std::size_t shift = 0) { return {probe, probe, shift}; }
};

/// Which elements of a call went up.
class Outcomes {
 public:
  explicit Outcomes(std::size_t size) : size_(size), words_(size / 64 + 2) {}

  /// Makes a call with the given seed, or else with fresh randomness.
  static Outcomes draw(Prober& prober, const Pattern& pattern, std::size_t length,
                       std::optional<std::uint64_t> seed = {});

  std::size_t size() const { return size_; }
  bool operator[](std::size_t index) const { return (words_[index / 64] >> index % 64 & 1) != 0; }
  void set(std::size_t index) { words_[index / 64] |= std::uint64_t{1} << index % 64; }
  std::uint64_t ups() const;
  /// The 64 outcomes from `index` on.
  std::uint64_t window(std::size_t index) const {
    return words_[index / 64] >> index % 64 | words_[index / 64 + 1] << 1 << (63 - index % 64);
  }
  const std::uint64_t* data() const { return words_.data(); }

  auto operator<=>(const Outcomes&) const = default;

 private:
  std::size_t size_;
  std::vector<std::uint64_t> words_;
};

/// The table of left[i] against right[i + lag], for two different calls.
stats::PairCounts pair_up(const Outcomes& left, const Outcomes& right, std::ptrdiff_t lag);

/// The table of elements i and i + lag of one call. With 2^t the lowest set bit of the lag, it takes the i whose bit t
/// equals `phase`, so that no element is in two pairs.
stats::PairCounts pair_up_within(const Outcomes& call, std::size_t lag, int phase);

/// The correlation of a table's two events, and 0 if either never varies.
double correlation(const stats::PairCounts& counts);

/// The lag from `least` to `most` at which the start of `left` is most unlike chance in `right`.
std::size_t most_correlated_lag(const Outcomes& left, const Outcomes& right, std::size_t least, std::size_t most);

/// Runs of 256 outcomes of `left`, a quarter to three quarters of them up, that come again in `right`, at any offset.
/// Independent draws of any one probability give such a run with a chance below 2^-160.
struct Replay {
  static constexpr double log_p = -110;

  /// Where the first such run is in `right`, less where it is in `left`.
  std::ptrdiff_t lag = 0;
  /// The share of `right` that they cover.
  double share = 0;

  /// A generator with a small state meets itself now and then, which is no fault unless it is common.
  bool is_material() const { return share >= 1.0 / 128; }
};
Replay find_replay(const Outcomes& left, const Outcomes& right);

/// Whether three of four independent repeats, each on fresh draws, reject at a level taken from the budget. One
/// repeat is not enough: a right kernel with 32 bits of state has the odd pair of seeds whose streams overlap.
bool is_confirmed(Prober& prober, const std::function<double()>& log_p_of_repeat);

}  // namespace sraudit
