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

  /// Makes a call with the given seed, or else with fresh randomness. It is cut short at `--longest`.
  static Outcomes draw(Prober& prober, const Pattern& pattern, std::size_t length,
                       std::optional<std::uint64_t> seed = {}, std::uint64_t offset = 0);

  /// Notes which results are `up`, from `first` on, a multiple of 64.
  void mark(Column y, std::size_t first, std::size_t count, Code up);
  /// That many outcomes, of every `step`-th element from `first` on.
  Outcomes slice(std::size_t first, std::size_t count, std::size_t step = 1) const;
  /// The same, with one that went down after each `block`.
  Outcomes spread(std::size_t block) const;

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

/// The table of left[i] against right[i + lag], for two different calls of ordinary length.
stats::PairCounts pair_up(const Outcomes& left, const Outcomes& right, std::ptrdiff_t lag);

/// The table of elements i and i + lag of one call. With 2^t the lowest set bit of the lag, it takes the i whose bit t
/// equals `phase`, so that no element is in two pairs.
stats::PairCounts pair_up_within(const Outcomes& call, std::size_t lag, int phase);

/// The outcomes of one call, or of the pieces into which `--longest` cuts it, so that short calls cost a test no power.
class Pieces {
 public:
  /// Calls that share their draws give only one piece.
  Pieces(Prober& prober, const Pattern& pattern, std::size_t length);

  const Outcomes& first() const { return calls_.front(); }
  /// Of each piece, and of all.
  std::size_t length() const { return first().size(); }
  std::size_t size() const { return calls_.size() * length(); }
  /// The sum of their tables from `pair_up_within`.
  stats::PairCounts pairs(std::size_t lag, int phase) const;

 private:
  std::vector<Outcomes> calls_;
};

/// The correlation of a table's two events, and 0 if either never varies.
double correlation(const stats::PairCounts& counts);

/// The lag from `least` to `most` at which the start of `left` is most unlike chance in `right`.
std::size_t most_correlated_lag(const Outcomes& left, const Outcomes& right, std::size_t least, std::size_t most);

/// Whether three of four independent repeats, each on fresh draws, reject at a level taken from the budget. One
/// repeat is not enough: a right kernel with 32 bits of state has the odd pair of seeds whose streams overlap. Each
/// allows for the dependence that is known already.
bool is_confirmed(Prober& prober, const std::function<double()>& log_p_of_repeat);

}  // namespace sraudit
