#pragma once

#include <optional>
#include <sraudit/adapters/files/capture_digits.hpp>
#include <string>
#include <string_view>

namespace sraudit {

/// What a cell means when it has no prefix such as 0x.
enum class Digits {
  undeclared,  ///< as `value`, but refused where it may be something else
  value,       ///< a decimal number
  exact,       ///< the same, and not rounded in printing: no other value than the nearest is meant
  decimal,     ///< a code or a word in that base
  hex,
  binary,
};

/// Reads the cells of one column of a capture, and keeps count of how they were spelled.
class CaptureField {
 public:
  /// A column of whole numbers below 2^bits. Random ones, unlike counters, are often written in padded hexadecimal.
  static CaptureField numbers(std::string name, int bits, bool is_random, Digits digits);
  /// A column of codes or values. An input is read as the nearest value, and a result must be one to its last digit.
  static CaptureField inputs(const Format& format, Digits digits);
  static CaptureField results(const Format& format, Digits digits);

  /// Throws InputError, which names the column and the cell.
  std::uint64_t read(std::string_view cell);

  /// Throws InputError if the whole column of numbers looks like hexadecimal, or was rounded by a spreadsheet.
  void check_whole_column() const;
  /// Whether nothing in the column, such as a point or a prefix, showed that its digits are decimal values.
  bool is_bare() const { return digits_ == Digits::undeclared && bare_ > 0 && marked_ == 0; }
  /// Whether the cell that was read last is shorter than all before it, which were of one length.
  bool ended_short() const { return width_ != 0 && last_width_ < width_ && (marked_codes_ > 1 || cells_ > 8); }

  /// Whether it is shorter than some cell before it.
  bool ended_shorter() const { return last_width_ < greatest_width_; }

  /// The cells of this batch of rows that printing may have rounded.
  std::vector<PrintedPrecision::Cell> decimals;
  void start_batch() { decimals.clear(), batch_start_ = cells_; }
  /// After the last row. `beside` is the other column of values.
  void settle_precision(const CaptureField& beside) { precision_.compare_with(beside.precision_); }
  /// After that: enters in `blurs`, which has one for each row, the decimals with too few digits to tell their value.
  void enter_blurs(std::span<Blur> blurs);
  /// Whether there was such a cell.
  bool lacks_digits() const { return lacks_digits_; }
  /// Whether there could be, though the column shows no sure sign of rounding. Results that are all values
  /// exactly were hardly rounded.
  bool may_lack_digits() const {
    return !precision_.is_rounded() && (!is_result_ || precision_.has_inexact()) && precision_.is_short(*format_);
  }

  const std::string& name() const { return name_; }
  /// The end of a message that tells how to declare the base.
  std::string how_to_declare() const;

  /// How decimal fractions were written. "1,125" could also be a thousand and more.
  struct Marks {
    bool point = false;
    bool comma = false;
    bool comma_or_thousands = false;
  } marks;

 private:
  CaptureField(std::string name, int bits, Digits digits) : name_(std::move(name)), bits_(bits), digits_(digits) {}

  std::uint64_t read_unusual(std::string_view cell);
  std::uint64_t in_base(std::string_view cell, std::string_view digits, int base) const;
  std::uint64_t read_number(std::string_view cell);
  /// Empty unless the cell has an exponent, and every digit of a whole number.
  std::optional<std::uint64_t> read_scientific(std::string_view cell) const;
  Code read_value(std::string_view cell);
  Code nearest(std::string_view cell, std::string_view digits, bool negative, bool is_hex);
  [[noreturn]] void refuse(std::string_view cell, const std::string& why) const;
  [[noreturn]] void refuse_as_no_number(std::string_view cell) const;

  std::string name_;
  int bits_;
  Digits digits_;
  std::optional<Format> format_;
  bool is_random_ = false;
  bool is_result_ = false;

  std::uint64_t cells_ = 0;
  /// Cells of digits alone whose meaning depends on the base, cells that show their base, and the codes among those.
  std::uint64_t bare_ = 0;
  std::uint64_t marked_ = 0;
  std::uint64_t marked_codes_ = 0;
  /// Bare numbers that are as long as a word in hexadecimal and fit as one, and those of more digits than a
  /// spreadsheet keeps, in all and with zeros from there on.
  std::uint64_t like_hex_ = 0;
  std::uint64_t long_ = 0;
  std::uint64_t like_rounded_ = 0;
  PrintedPrecision precision_;
  std::uint64_t batch_start_ = 0;
  bool lacks_digits_ = false;
  /// The length of every cell but the last, or 0 if they differ.
  std::size_t width_ = 0;
  std::size_t last_width_ = 0;
  std::size_t greatest_width_ = 0;
};

}  // namespace sraudit
