#pragma once

#include <array>
#include <climits>
#include <set>
#include <sraudit/adapters/rows.hpp>
#include <string_view>

/// How much of a value its printed digits tell.
namespace sraudit {

Dyadic parts_of(double magnitude);

/// How a decimal is written. A digit's place is its power of ten.
struct Spelling {
  /// Of digits with an optional point and exponent, and no sign.
  static Spelling of(std::string_view decimal);

  /// The places of the first and last digits that are not zero. For zero, both are that of the last digit.
  int first = 0;
  int last = 0;
  /// The place of the last digit.
  int printed = 0;
  bool is_scientific = false;
  /// It ends in zeros that only a fixed number of digits accounts for, as 1.50 does and 1.0 does not.
  bool is_padded = false;

  /// The worth of the last digit. Zeros at the end, past the third digit, may only be filling.
  double last_digit() const;
  /// Whether the double that is nearest to the decimal is that decimal.
  bool equals(double nearest) const;
};

/// The precision that a column of decimals evidently has: so many digits, as with %g, or so many places, as with %f.
/// A column that shows no sign of rounding, such as 0.1, 1.5 and 5.25, stands for its nearest values alone.
/// It is known only after the last cell, and does not depend on their order.
class PrintedPrecision {
 public:
  /// What is kept of a decimal until then.
  struct Cell {
    double magnitude;
    /// That of the nearest value.
    Rank rank;
    /// Within its batch.
    std::uint32_t row;
    std::int16_t first;
    bool is_scientific;
  };

  /// Nobody types results, so one that is no value exactly shows rounding with fewer digits than an input does.
  explicit PrintedPrecision(bool of_results = false) : telling_digits_(of_results ? 3 : usual_digits) {}

  /// `is_exact` says that the decimal is its nearest value.
  void add(const Cell& cell, const Spelling& spelling, bool is_exact);

  /// A few decimals may show no sign of rounding but that the column beside them is rounded to the same place.
  void compare_with(const PrintedPrecision& other) {
    if (!other.is_rounded_ || other.place_ != place_ || place_ >= 0) return;
    is_rounded_ = true;
    is_place_fixed_ = is_place_fixed_ || other.is_place_fixed_;
  }

  bool is_rounded() const { return is_rounded_; }
  bool has_inexact() const { return !inexact_.empty(); }
  /// Whether there are decimals which, if rounded, have too few digits for some values of the format.
  bool is_short(const Format& format) const;

  /// For each cell that other values print as too, sets its row's member of `blurs`. Returns whether there was one.
  bool blur(const Format& format, std::span<const Cell> cells, std::span<Blur> blurs, Blur::Reach Blur::* member) const;

 private:
  /// Those of %g, and the places of %f. Fewer were typed, unless there are more different decimals than anyone types.
  static constexpr int usual_digits = 6;
  static constexpr std::size_t most_typed = 32;

  /// Where plain cells, or those with an exponent, are all short, the others show the precision.
  int digits_of(int seen) const;
  /// The place of the last digit that the cell could have had. Empty if it had all that it needs.
  std::optional<int> finest_place(const Cell& cell) const;

  int telling_digits_;
  bool has_cells_ = false;
  /// The most significant digits of a plain cell and of one with an exponent. A spreadsheet gives the latter fewer.
  std::array<int, 2> digits_{};
  /// The finest place of a plain cell, the first place of a cell that has it, and whether larger or smaller ones do.
  int place_ = INT_MAX;
  int first_with_place_ = 0;
  bool is_place_fixed_ = false;
  bool is_rounded_ = false;
  /// The first few values that no cell is exactly.
  std::set<Rank> inexact_;
};

}  // namespace sraudit
