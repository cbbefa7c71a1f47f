#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <sraudit/properties/capture/rows/row.hpp>

/// Which of a capture's rows may be taken for independent draws.
namespace sraudit {

/// A right kernel gives the same draws again for the same seed, so only one call with each seed counts, and only once.
class DrawClaims {
 public:
  DrawClaims(Randomness randomness, RowColumns columns) : randomness_(randomness), columns_(columns) {}

  Freshness claim(const Row& row);
  /// The rows that were taken as reused because there was no room to know.
  std::uint64_t unkept() const { return unkept_; }
  void forget() { all_ = Table(), by_input_ = Table(); }

 private:
  /// Under a hash: the call that owns a stream, or a bit for each of 64 places in it.
  using Table = boost::unordered_flat_map<std::uint64_t, std::uint64_t>;

  /// Empty when the table has no room.
  std::optional<bool> claim(Table& table, std::size_t room, std::uint64_t stream, const Row& row) const;

  Randomness randomness_;
  RowColumns columns_;
  Table all_;
  Table by_input_;
  std::uint64_t unkept_ = 0;
};

/// Whether counts are no more uneven than those of uniform draws. The first of them is due `first_weight` times as
/// often as each other one. This only chooses which rows an exact test may use.
bool looks_uniform(std::span<const std::uint32_t> counts, double first_weight = 1);

/// Words count as draws only where they look like draws: in each quarter of the gap, within and below the normal
/// range, every byte must be spread evenly. Words that were chosen at thresholds, or used for many inputs, are not.
class WordSpread {
 public:
  explicit WordSpread(int word_bits);

  /// Words such as 0, -1 and 0x7fffffff are left out, since test benches mix them in.
  bool is_corner(std::uint64_t word) const {
    return std::popcount((word ^ word >> 1) & low_mask(word_bits_ - 1)) <= corner_changes_;
  }
  /// How much that can change a probability.
  double slack() const;

  static std::size_t group_of(Region region, double chance) {
    return (region == Region::normal ? 0 : 4) + std::min(static_cast<std::size_t>(4 * chance), std::size_t{3});
  }
  void add(std::size_t group, std::uint64_t word) {
    for (int byte = 0; 8 * byte < word_bits_; ++byte) ++counts_[group][byte][word >> 8 * byte & 0xff];
  }
  /// A bit for each group whose words look drawn.
  unsigned drawn_groups() const;

 private:
  int word_bits_;
  int corner_changes_;
  std::array<std::array<std::array<std::uint32_t, 256>, 8>, 8> counts_{};
};

}  // namespace sraudit
