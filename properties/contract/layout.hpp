#pragma once

#include <array>
#include <cstdint>
#include <sraudit/properties/options.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sraudit {

/// How a random integer r sits in the kernel's word, such that a greater r never makes going up less likely.
/// With k of the 2^bits() integers going up, r goes up exactly when k + r >= 2^bits().
class Layout {
 public:
  /// `order` lists the word's bit for each bit of r, most significant first. Bits set in `flip` are inverted.
  Layout(int word_bits, std::vector<int> order, std::uint64_t flip);
  /// The word of each r, for a kernel that scrambles its word.
  Layout(int word_bits, std::vector<std::uint64_t> table);

  /// Bits `high` down to `low`, or up when high < low.
  static Layout field(int word_bits, int high, int low, std::uint64_t flip = 0);
  /// low, high, H:L or several such fields joined by +, then any of -reversed, -inverted and -lfsr:POLYNOMIAL:STEPS,
  /// for r of `bits` bits. Throws InputError.
  static Layout parse(std::string_view text, int word_bits, int bits);

  /// The layout that a contract declares for inputs of one sign. The contract must declare one.
  static Layout declared(const Contract& contract, int word_bits, bool negative);

  int bits() const { return bits_; }
  bool is_table() const { return !table_.empty(); }
  /// Whether each bit of r is one bit of the word.
  bool is_plain() const { return !is_table() && lfsr_.steps == 0; }
  std::uint64_t largest() const { return low_mask(bits_); }

  /// The bits of the word that can change without changing r. A layout that is not plain names none.
  std::uint64_t unused() const { return lfsr_.steps == 0 ? unused_ : 0; }
  /// The fewest bits of a word that hold it.
  int width() const;

  /// The word that holds r, its other bits taken from `noise`.
  std::uint64_t word(std::uint64_t r, std::uint64_t noise = 0) const {
    if (!table_.empty()) return table_[r];
    std::uint64_t result = flip_ | (noise & unused_);
    if (shift_ >= 0) result ^= r << shift_;
    for (const auto& byte : spread_) result ^= byte[r & 0xff], r >>= 8;
    return lfsr_.steps == 0 ? result : lfsr_.rewound(result);
  }

  /// The r that a word holds. The layout must not be a table.
  std::uint64_t integer(std::uint64_t word) const;

  bool goes_up(Wide count, std::uint64_t word) const { return count + integer(word) > largest(); }

  /// The layout in which small integers go up instead.
  Layout inverted() const;
  /// Names the bits of the word behind the top `used` bits of r.
  std::string describe(int used) const;

  bool operator==(const Layout&) const = default;

 private:
  /// A Galois register in the low end of the word, which shifts left that many times before r is read.
  struct Lfsr {
    std::uint64_t polynomial = 0;
    int steps = 0;

    int degree() const;
    std::uint64_t advanced(std::uint64_t word) const;
    std::uint64_t rewound(std::uint64_t word) const;
    /// Removes its suffix from a layout's text, if that has one.
    static Lfsr take(std::string_view& text, int word_bits);
    bool operator==(const Lfsr&) const = default;
  };

  int word_bits_;
  int bits_;
  std::vector<int> order_;
  std::uint64_t flip_ = 0;
  std::uint64_t unused_ = 0;
  /// Where r starts when it is one field in its usual order; otherwise -1, and `spread_` places it a byte at a time.
  int shift_ = -1;
  std::vector<std::array<std::uint64_t, 256>> spread_;
  std::vector<std::uint64_t> table_;
  Lfsr lfsr_;
};

}  // namespace sraudit
