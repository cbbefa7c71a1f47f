#include <sraudit/adapters/files/capture_digits.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace sraudit {
namespace {

double power_of_ten(int place) {
  constexpr int most = 330;
  static const auto powers = [] {
    std::array<double, 2 * most + 1> all{};
    for (int one = -most; one <= most; ++one) all.at(one + most) = std::pow(10.0, one);
    return all;
  }();
  return powers[std::clamp(place, -most, most) + most];
}

}  // namespace

Dyadic parts_of(double magnitude) {
  const auto code = std::bit_cast<std::uint64_t>(magnitude);
  const auto field = static_cast<int>(code >> 52);
  return {(code & low_mask(52)) | (field == 0 ? 0 : std::uint64_t{1} << 52), std::max(field, 1) - 1075};
}

Spelling Spelling::of(std::string_view decimal) {
  const auto index = [&](auto position) { return static_cast<int>(position - decimal.begin()); };
  const int size = index(std::ranges::find_if(decimal, [](char letter) { return letter > '9'; }));
  const int point = index(std::find(decimal.begin(), decimal.begin() + size, '.'));
  Spelling spelling{.is_scientific = size < std::ssize(decimal)};
  // One that does not fit is past every format's range, or scales a zero.
  std::int16_t exponent = 0;
  if (spelling.is_scientific)
    std::from_chars(decimal.begin() + size + (decimal[size + 1] == '+' ? 2 : 1), decimal.end(), exponent);
  const auto place = [&](int digit) { return exponent + point - digit - (digit < point ? 1 : 0); };

  int first = 0;
  int last = size - 1;
  while (first < last && decimal[first] <= '0') ++first;
  while (first < last && decimal[last] <= '0') --last;
  spelling.first = place(first);
  spelling.last = place(last);
  spelling.printed = place(size - 1);
  spelling.is_padded = size - point > 2 && decimal[size - 1] == '0';
  return spelling;
}

double Spelling::last_digit() const { return power_of_ten(std::max(printed, std::min(last, first - 2))); }

bool Spelling::equals(double nearest) const {
  // A fraction has as many decimal places as binary ones.
  const Dyadic parts = parts_of(nearest);
  return last >= 0 || nearest == 0 ? nearest <= 0x1p53 : parts.exponent + std::countr_zero(parts.significand) == last;
}

void PrintedPrecision::add(const Cell& cell, const Spelling& spelling, bool is_exact) {
  has_cells_ = true;
  if (cell.magnitude == 0 && !spelling.is_padded) return;
  const int place = spelling.is_padded ? spelling.printed : spelling.last;
  const int digits = spelling.first - place + 1;
  int& most = digits_[spelling.is_scientific ? 1 : 0];
  most = std::max(most, digits);

  // With so many digits, only the smallest numbers reach the finest place.
  if (!spelling.is_scientific && place <= place_) {
    if (place < place_) place_ = place, first_with_place_ = spelling.first, is_place_fixed_ = false;
    is_place_fixed_ = is_place_fixed_ || spelling.is_padded || spelling.first != first_with_place_;
  }
  if (is_rounded_) return;
  if (!is_exact) inexact_.insert(cell.rank);
  const bool is_long = digits >= telling_digits_ || (!spelling.is_scientific && place <= -usual_digits);
  // A large number such as 1.23457e+07 is often a value by chance.
  is_rounded_ = spelling.is_padded || inexact_.size() > most_typed ||
                (is_long && (!is_exact || (spelling.is_scientific && place > 0)));
}

int PrintedPrecision::digits_of(int seen) const { return seen >= usual_digits ? seen : std::ranges::max(digits_); }

std::optional<int> PrintedPrecision::finest_place(const Cell& cell) const {
  if (cell.magnitude == 0) return is_place_fixed_ && digits_[1] == 0 ? std::optional(place_) : std::nullopt;
  const int place = cell.first + 1 - digits_of(digits_[cell.is_scientific ? 1 : 0]);
  return is_place_fixed_ && !cell.is_scientific ? std::max(place, place_) : place;
}

bool PrintedPrecision::is_short(const Format& format) const {
  // %.9g is enough for binary32.
  const auto are_few = [&](int own) { return power_of_ten(1 - digits_of(own)) >= std::ldexp(1, -format.precision()); };
  return has_cells_ && (is_place_fixed_ || std::ranges::any_of(digits_, are_few));
}

bool PrintedPrecision::blur(const Format& format, std::span<const Cell> cells, std::span<Blur> blurs,
                            Blur::Reach Blur::* member) const {
  if (!is_rounded_ || !is_short(format)) return false;
  const double least_gap = std::ldexp(1, -format.precision());
  bool has_blurs = false;
  for (const Cell& cell : cells) {
    const std::optional<int> place = finest_place(cell);
    if (!place || power_of_ten(*place) < cell.magnitude * least_gap) continue;
    const double half = std::min(power_of_ten(*place), 1e308) / 2;
    const auto [floor, at] = format.locate(parts_of(std::max(cell.magnitude - half, 0.0)));
    const Wide low = std::max<Wide>(floor + (at.remainder != 0 ? 1 : 0), format.has_zero ? 0 : 1);
    const Wide high = std::min<Wide>(format.locate(parts_of(cell.magnitude + half)).floor, format.largest_rank());
    if (low >= high) continue;
    blurs[cell.row].*member = {static_cast<Rank>(cell.rank - std::min<Wide>(low, cell.rank)),
                               static_cast<Rank>(std::max<Wide>(high, cell.rank) - cell.rank)};
    has_blurs = true;
  }
  return has_blurs;
}

}  // namespace sraudit
