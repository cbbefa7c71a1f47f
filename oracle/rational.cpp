#include <sraudit/oracle/rational.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <optional>
#include <ostream>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

namespace mp = boost::multiprecision;
using Integer = mp::number<mp::cpp_int_backend<>, mp::et_off>;
using Ratio = mp::number<mp::cpp_rational_backend, mp::et_off>;

constexpr std::size_t longest_number = 20'000;
constexpr int largest_exponent = 100'000;

Ratio power(unsigned base, int exponent) {
  const Integer magnitude = mp::pow(Integer(base), static_cast<unsigned>(std::abs(exponent)));
  return exponent < 0 ? Ratio(1, magnitude) : Ratio(magnitude);
}

bool take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// Consumes a sign, if there is one, and says whether it was a minus.
bool take_sign(std::string_view& text) { return !take(text, "+") && take(text, "-"); }

std::optional<int> read_exponent(std::string_view text) {
  const bool negative = take_sign(text);
  unsigned magnitude = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), magnitude);
  if (text.empty() || end != text.data() + text.size()) return std::nullopt;
  if (error != std::errc() || magnitude > largest_exponent) {
    throw InputError(fmt::format("an exponent must lie within +-{}", largest_exponent));
  }
  return negative ? -static_cast<int>(magnitude) : static_cast<int>(magnitude);
}

/// An unsigned decimal, hexadecimal float or power of two.
std::optional<Ratio> read_term(std::string_view text) {
  if (take(text, "2^") || take(text, "2**")) {
    const auto exponent = read_exponent(text);
    return exponent ? std::optional(power(2, *exponent)) : std::nullopt;
  }
  const bool hex = take(text, "0x");
  const std::size_t mark = text.find(hex ? 'p' : 'e');
  if (hex && mark == std::string_view::npos) {
    throw InputError("a hexadecimal value needs a p exponent, as in 0x1.5p2, to tell it from a code");
  }
  const auto exponent = mark == std::string_view::npos ? 0 : read_exponent(text.substr(mark + 1));
  std::string digits(text.substr(0, mark));
  int places = 0;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    places = static_cast<int>(digits.size() - point);
  }
  if (!exponent || digits.empty() || digits.find_first_not_of(hex ? "0123456789abcdef" : "0123456789") != digits.npos) {
    return std::nullopt;
  }
  // Boost reads a leading zero as octal.
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return hex ? Integer("0x" + digits) * power(2, *exponent - 4 * places)
             : Integer(digits) * power(10, *exponent - places);
}

std::optional<std::string> short_decimal(const Ratio& magnitude) {
  constexpr std::size_t most_places = 24;
  Ratio scaled = magnitude;
  for (std::size_t places = 0; places <= most_places; ++places, scaled *= 10) {
    if (mp::denominator(scaled) != 1) continue;
    std::string digits = mp::numerator(scaled).str();
    if (digits.size() > most_places) break;
    if (places == 0) return digits;
    if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
    return digits.insert(digits.size() - places, ".");
  }
  return std::nullopt;
}

}  // namespace

struct Rational::Value {
  Ratio ratio;
};

Rational::Rational(Value value) : value_(std::make_shared<const Value>(std::move(value))) {}

Rational Rational::dyadic(SignedWide significand, int exponent) {
  const Integer integer(significand);
  return Rational(Value{exponent >= 0 ? Ratio(integer << exponent) : Ratio(integer, Integer(1) << -exponent)});
}

Rational Rational::parse(std::string_view text) {
  if (text.size() > longest_number) {
    throw InputError(fmt::format("a number may have at most {} characters", longest_number));
  }
  const std::string clean =
      boost::replace_all_copy(boost::to_lower_copy(boost::trim_copy(std::string(text))), "\u2212", "-");
  std::string_view rest = clean;
  const bool negative = take_sign(rest);
  const std::size_t slash = rest.find('/');
  const auto numerator = read_term(rest.substr(0, slash));
  const auto denominator = slash == std::string_view::npos ? Ratio(1) : read_term(rest.substr(slash + 1));
  if (!numerator || !denominator || *denominator == 0) {
    throw InputError(fmt::format("'{}' is not a finite number: write it like 5.25, 1e-6, 1/3, 0x1.5p2 or 2^-16", text));
  }
  return Rational(Value{(negative ? -*numerator : *numerator) / *denominator});
}

Rational operator+(const Rational& left, const Rational& right) {
  return Rational(Rational::Value{left.value_->ratio + right.value_->ratio});
}

Rational operator-(const Rational& left, const Rational& right) {
  return Rational(Rational::Value{left.value_->ratio - right.value_->ratio});
}

Rational operator*(const Rational& left, const Rational& right) {
  return Rational(Rational::Value{left.value_->ratio * right.value_->ratio});
}

Rational operator/(const Rational& left, const Rational& right) {
  return Rational(Rational::Value{left.value_->ratio / right.value_->ratio});
}

std::strong_ordering operator<=>(const Rational& left, const Rational& right) {
  // Boost's own comparison runs a continued fraction, which is far slower than two products.
  const Ratio& a = left.value_->ratio;
  const Ratio& b = right.value_->ratio;
  return (mp::numerator(a) * mp::denominator(b)).compare(mp::numerator(b) * mp::denominator(a)) <=> 0;
}

std::ostream& operator<<(std::ostream& out, const Rational& value) { return out << value.fraction(); }

SignedWide Rational::floor() const {
  Integer quotient;
  Integer remainder;
  mp::divide_qr(mp::numerator(value_->ratio), mp::denominator(value_->ratio), quotient, remainder);
  return quotient.convert_to<SignedWide>() - (remainder < 0 ? 1 : 0);
}

int Rational::floor_log2() const {
  const int estimate = static_cast<int>(mp::msb(mp::abs(mp::numerator(value_->ratio)))) -
                       static_cast<int>(mp::msb(mp::denominator(value_->ratio)));
  return abs() < power_of_two(estimate) ? estimate - 1 : estimate;
}

double Rational::to_double() const { return value_->ratio.convert_to<double>(); }

std::string Rational::fraction() const { return value_->ratio.str(); }

std::string Rational::text() const {
  if (*this < 0) return "-" + abs().text();
  if (auto decimal = short_decimal(value_->ratio)) return *decimal;
  const Integer denominator = mp::denominator(value_->ratio);
  if (mp::lsb(denominator) != mp::msb(denominator)) return fraction();
  Integer odd = mp::numerator(value_->ratio);
  odd >>= mp::lsb(odd);
  odd <<= (4 - mp::msb(odd) % 4) % 4;  // The leading one becomes a hexadecimal digit of its own.
  std::string digits = boost::to_lower_copy(odd.str(0, std::ios_base::hex));
  if (digits.size() > 1) digits.insert(1, ".");
  return fmt::format("0x{}p{}", digits, floor_log2());
}

}  // namespace sraudit
