#include <sraudit/adapters/files/capture_field.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <sraudit/adapters/files/text_lines.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <utility>

namespace sraudit {
namespace {

constexpr std::size_t longest_cell = 1200;
constexpr std::uint8_t no_digit = 0xff;

constexpr std::array<std::uint8_t, 256> digit_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(no_digit);
  for (std::uint8_t digit = 0; digit < 10; ++digit) values['0' + digit] = digit;
  for (std::uint8_t digit = 10; digit < 16; ++digit) values['a' + digit - 10] = values['A' + digit - 10] = digit;
  return values;
}();

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }
char lower(char letter) { return static_cast<char>(letter | 0x20); }

bool has_prefix(std::string_view text, char letter) {
  return text.size() > 2 && text[0] == '0' && lower(text[1]) == letter;
}

bool is_word(std::string_view text, std::string_view word) { return std::ranges::equal(text, word, {}, lower); }

/// Ties go to even.
Wide nearest_rank(const Format& format, const Rational& magnitude) {
  const Wide floor = format.floor_rank(magnitude);
  if (floor > format.largest_rank(format.is_signed()) || floor == ~Rank{0}) return floor;
  const auto rank = static_cast<Rank>(floor);
  const auto side = magnitude * 2 <=> format.magnitude(rank) + format.magnitude(rank + 1);
  return floor + (side > 0 || (side == 0 && rank % 2 == 1) ? 1 : 0);
}

}  // namespace

CaptureField CaptureField::numbers(std::string name, int bits, bool is_random, Digits digits) {
  CaptureField field(std::move(name), bits, digits);
  field.is_random_ = is_random;
  return field;
}

CaptureField CaptureField::inputs(const Format& format, Digits digits) {
  CaptureField field("x", 8 * format.bytes(), digits);
  field.format_ = format;
  return field;
}

CaptureField CaptureField::results(const Format& format, Digits digits) {
  CaptureField field = inputs(format, digits);
  field.name_ = "y";
  field.is_result_ = true;
  field.precision_ = PrintedPrecision(true);
  return field;
}

void CaptureField::refuse(std::string_view cell, const std::string& why) const {
  throw InputError(fmt::format("{} is {}, which {}", name_, quoted_text(cell), why));
}

std::string CaptureField::how_to_declare() const {
  return fmt::format(
      "write 0x before {0}, or declare the base with --digits hex, binary or decimal{1} ({2}=hex for "
      "this column alone)",
      format_ ? "codes" : "hexadecimal", format_ ? " for codes, or value" : "", name_);
}

void CaptureField::refuse_as_no_number(std::string_view cell) const {
  const std::string_view digits = has_prefix(cell, 'x') ? cell.substr(2) : cell.substr(cell.find('\'') + 1);
  if (!digits.empty() && digits.find_first_not_of("0123456789abcdefABCDEFhHxXzZ_") == std::string_view::npos &&
      digits.find_first_of("xXzZ") != std::string_view::npos) {
    refuse(cell, "has a simulator's unknown or undriven bits (X or Z): sample the signal once it is valid");
  }
  if (digits_ < Digits::decimal && cell.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos)
    refuse(cell, "looks like bare hexadecimal: " + how_to_declare());
  refuse(cell, digits_ >= Digits::decimal ? "is no number in the base that --digits declares" : "is no number");
}

std::uint64_t CaptureField::read(std::string_view cell) {
  if (cells_++ == 0) {
    width_ = cell.size();
  } else if (last_width_ != width_) {
    width_ = 0;
  }
  last_width_ = cell.size();
  greatest_width_ = std::max(greatest_width_, last_width_);

  // Nearly every cell of a large capture is a short code or a counter.
  std::uint64_t number = 0;
  if (has_prefix(cell, 'x') && cell.size() <= 18) {
    unsigned seen = 0;
    for (const unsigned char letter : cell.substr(2)) {
      seen |= digit_values[letter];
      number = number << 4 | digit_values[letter];
    }
    if (seen < 16 && number <= low_mask(bits_)) return ++marked_, ++marked_codes_, number;
  } else if (!format_ && !is_random_ && digits_ <= Digits::decimal) {
    const auto [end, error] = std::from_chars(cell.begin(), cell.end(), number);
    if (error == std::errc() && end == cell.end()) return number;
  }
  return read_unusual(cell);
}

void CaptureField::enter_blurs(std::span<Blur> blurs) {
  if (precision_.blur(*format_, decimals, blurs, is_result_ ? &Blur::y : &Blur::x)) lacks_digits_ = true;
}

std::uint64_t CaptureField::read_unusual(std::string_view cell) {
  if (cell.empty()) throw InputError(name_ + " is empty");
  if (cell.size() > longest_cell) refuse(cell, "is too long for a number");
  const auto code = [&](std::string_view digits, int base) {
    ++marked_, ++marked_codes_;
    return in_base(cell, digits, base);
  };
  if (has_prefix(cell, 'x') && (!format_ || cell.find_first_of("pP") == std::string_view::npos))
    return code(cell.substr(2), 16);
  if (format_ && digits_ < Digits::decimal && cell.find('.') != std::string_view::npos) return read_value(cell);
  // Verilog's 32'h3f800000.
  if (const std::size_t tick = cell.find('\''); tick != std::string_view::npos && tick + 2 < cell.size()) {
    const std::size_t base = std::string_view("bodh").find(lower(cell[tick + 1]));
    if (base == std::string_view::npos || (tick > 0 && !all_digits(cell.substr(0, tick)))) refuse_as_no_number(cell);
    return code(cell.substr(tick + 2), std::array{2, 8, 10, 16}.at(base));
  }
  if (digits_ == Digits::hex) return code(cell, 16);
  if (digits_ == Digits::binary) return code(has_prefix(cell, 'b') ? cell.substr(2) : cell, 2);
  if (digits_ == Digits::undeclared && (format_ || is_random_) && cell.size() > 1 && cell[0] == '0' &&
      digit_values[static_cast<unsigned char>(cell[1])] != no_digit &&
      cell.find_first_of(".,+-xXzZ") == std::string_view::npos) {
    refuse(cell, "is padded with zeros, as bare hexadecimal or binary is: " + how_to_declare());
  }
  return format_ && digits_ != Digits::decimal ? read_value(cell) : read_number(cell);
}

std::uint64_t CaptureField::in_base(std::string_view cell, std::string_view digits, int base) const {
  Wide number = 0;
  if (digits.empty() || digits.front() == '_') refuse_as_no_number(cell);
  for (const unsigned char letter : digits) {
    if (letter == '_') continue;
    if (digit_values[letter] >= base) refuse_as_no_number(cell);
    number = std::min(number * base + digit_values[letter], Wide{1} << 64);
  }
  if (number <= low_mask(bits_)) return static_cast<std::uint64_t>(number);
  if (!format_) {
    refuse(cell, fmt::format("does not fit {} bits: check --random{}", bits_,
                             cell == digits && digits_ == Digits::undeclared ? ", or " + how_to_declare() : ""));
  }
  refuse(cell, fmt::format("is too wide for a code of {}{}", format_->name,
                           is_result_ ? ": if results are held in the source format, add --output value" : ""));
}

std::optional<std::uint64_t> CaptureField::read_scientific(std::string_view cell) const {
  // Without the exponent's sign it may be hexadecimal.
  if (!is_digit(cell.front()) || cell.find('+') == std::string_view::npos) return std::nullopt;
  std::string decimal(cell);
  std::ranges::replace(decimal, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(decimal.data(), decimal.data() + decimal.size(), value);
  if (error != std::errc() || end != decimal.data() + decimal.size()) return std::nullopt;
  const Spelling spelling = Spelling::of(decimal);
  if (value != 0 && (spelling.printed > 0 || spelling.last < 0)) return std::nullopt;
  if (value >= 0x1p53)
    refuse(cell, "is 2^53 or more, which a floating-point number rounds: save it as an integer, or write it with 0x");
  return in_base(cell, std::to_string(static_cast<std::uint64_t>(value)), 10);
}

std::uint64_t CaptureField::read_number(std::string_view cell) {
  if (const std::optional<std::uint64_t> number = read_scientific(cell)) return *number;
  // A table of floating-point numbers writes 12 as 12.0. With three zeros it may be twelve thousand.
  std::string_view digits = cell;
  if (const std::size_t point = cell.find_first_of(".,"); point != std::string_view::npos) {
    const std::string_view fraction = cell.substr(point + 1);
    if (fraction.find_first_not_of('0') == std::string_view::npos && fraction.size() != 3 && point < 16)
      digits = cell.substr(0, point);
  }
  if (!all_digits(digits)) {
    if (digits.find_first_not_of("0123456789.,eE+") == std::string_view::npos &&
        digits.find_first_of(".,+") != std::string_view::npos)
      refuse(cell, "is rounded or grouped, as by a spreadsheet: save every digit, or write it with 0x");
    if (digits.starts_with('-')) refuse(cell, "is negative: write it as an unsigned number");
    refuse_as_no_number(cell);
  }
  const std::uint64_t number = in_base(cell, digits, 10);
  if (number >= 10) {
    ++bare_;
    const int top_bits = (bits_ - 1) % 4 + 1;
    like_hex_ += std::ssize(digits) == (bits_ + 3) / 4 && (digits[0] - '0') >> top_bits == 0 ? 1 : 0;
    long_ += digits.size() >= 18 ? 1 : 0;
    like_rounded_ += digits.size() >= 18 && digits.find_first_not_of('0', 15) == std::string_view::npos ? 1 : 0;
  }
  return number;
}

void CaptureField::check_whole_column() const {
  if (!is_random_ || digits_ != Digits::undeclared) return;
  if (is_bare() && like_hex_ == bare_) {
    throw InputError(
        fmt::format("the numbers in {} have just as many digits as in hexadecimal, and could be either: {}", name_,
                    how_to_declare()));
  }
  if (long_ > 0 && like_rounded_ == long_) {
    throw InputError(
        fmt::format("the numbers in {0} end in zeros after 15 digits, as a spreadsheet rounds them: write "
                    "them with 0x, or add --digits {0}=decimal if they are whole",
                    name_));
  }
}

Code CaptureField::read_value(std::string_view cell) {
  constexpr std::string_view minus_sign = "\xe2\x88\x92";
  const bool negative = cell.starts_with('-') || cell.starts_with(minus_sign);
  std::string_view digits = cell.substr(cell.starts_with(minus_sign) ? 3 : negative || cell.starts_with('+') ? 1 : 0);
  if (is_word(digits, "nan")) {
    if (!format_->has_nan()) refuse(cell, "is no value of " + format_->name);
    return format_->quiet_nan(negative);
  }
  if (is_word(digits, "inf") || is_word(digits, "infinity")) {
    if (!format_->has_infinity || (negative && !format_->is_signed())) refuse(cell, "is no value of " + format_->name);
    return format_->infinity(negative);
  }
  const bool is_hex = has_prefix(digits, 'x');
  if (is_hex && digits.find_first_of("pP") == std::string_view::npos)
    refuse(cell, "is a code with a sign: write the sign bit in it");

  const bool has_point = digits.find('.') != std::string_view::npos;
  const std::size_t comma = digits.find(',');
  std::string with_point;
  if (comma != std::string_view::npos) {
    if (has_point || digits.rfind(',') != comma) refuse(cell, "has thousands separators: save it without them");
    const bool may_be_grouped = comma >= 1 && comma <= 3 && digits[0] != '0' && digits.size() == comma + 4 &&
                                all_digits(digits.substr(comma + 1));
    (may_be_grouped ? marks.comma_or_thousands : marks.comma) = true;
    with_point = digits;
    with_point[comma] = '.';
    digits = with_point;
  }
  marks.point = marks.point || (has_point && !is_hex);
  if (is_hex || has_point || comma != std::string_view::npos || digits.size() != cell.size() ||
      digits.find_first_of("+-") != std::string_view::npos) {
    ++marked_;
  } else if (digits != "0") {
    ++bare_;
  }
  return nearest(cell, digits, negative, is_hex);
}

Code CaptureField::nearest(std::string_view cell, std::string_view digits, bool negative, bool is_hex) {
  const Format& format = *format_;
  double value = 0;
  const std::string_view number = digits.substr(is_hex ? 2 : 0);
  const auto [end, error] = std::from_chars(number.begin(), number.end(), value,
                                            is_hex ? std::chars_format::hex : std::chars_format::general);
  if (error == std::errc::invalid_argument || end != number.end() || number.front() == '-' || !std::isfinite(value))
    refuse_as_no_number(cell);
  const auto hint = [&] { return marked_ == 0 && digits_ == Digits::undeclared ? "; or " + how_to_declare() : ""; };
  // Such as 3e800000, which is hexadecimal.
  if (error != std::errc() && marked_ == 0) refuse_as_no_number(cell);

  // A double decides, unless it is too coarse or has itself been rounded to a tie.
  const auto [floor, at] = format.locate(parts_of(value));
  const std::uint64_t half = at.dropped >= 1 && at.dropped <= 64 ? std::uint64_t{1} << (at.dropped - 1) : ~Code{0};
  const bool is_coarse = error != std::errc() || (format.precision() > 53 && value != 0) || format.quantum < -1074;
  const std::optional<Rational> exact =
      is_coarse || at.remainder == half ? std::optional(Rational::parse(digits)) : std::nullopt;
  const Wide wide = exact ? nearest_rank(format, *exact) : floor + (at.remainder > half ? 1 : 0);
  if (wide > format.largest_rank(negative) || (negative && !format.is_signed() && value != 0) ||
      (value == 0 && !exact && !format.has_zero)) {
    refuse(cell, fmt::format("is outside the range of {}: check --from and --to{}", format.name, hint()));
  }
  const Rank rank = std::max<Rank>(static_cast<Rank>(wide), format.has_zero ? 0 : 1);
  const Code code = format.encode(negative, rank);
  const bool is_value = exact ? *exact == format.magnitude(rank) : at.remainder == 0;
  const Spelling spelling = is_hex ? Spelling{} : Spelling::of(digits);
  if (!is_hex && digits_ != Digits::exact && error == std::errc()) {
    decimals.push_back({value, rank, static_cast<std::uint32_t>(cells_ - 1 - batch_start_),
                        static_cast<std::int16_t>(spelling.first), spelling.is_scientific});
    precision_.add(decimals.back(), spelling, is_value && (format.precision() != 53 || spelling.equals(value)));
  }
  if (is_value || !is_result_) return code;

  // Rounding a result here could make a wrong one right, so it may differ from the value only as printing does.
  const Dyadic parts = format.dyadic(rank);
  const double distance = exact ? (*exact - format.magnitude(rank)).abs().to_double()
                                : std::abs(value - std::ldexp(static_cast<double>(parts.significand), parts.exponent));
  if (distance > (is_hex ? 0 : 0.99 * spelling.last_digit())) {
    const std::size_t point = digits.find('.');
    if (point != std::string_view::npos && point + 4 == digits.size() && format.code_of(Rational::parse(digits) * 1000))
      refuse(cell,
             fmt::format("is no value of {}, unless it groups thousands: save it without separators", format.name));
    refuse(cell, fmt::format("is no value of {} to its last digit (the nearest is {}): if results are held in the "
                             "source format, add --output value{}",
                             format.name, format.describe(code), hint()));
  }
  return code;
}

}  // namespace sraudit
