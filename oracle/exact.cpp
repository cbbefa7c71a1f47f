#include <sraudit/oracle/exact.hpp>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace sraudit {
namespace {

constexpr Exact not_a_number{Class::nan};
/// The bits of a significand below those that a factor may have.
constexpr int spare = Exact::width - 62;

int bit_length(Wide value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<std::uint64_t>(value)));
}

/// value * 2^-shift, with the last bit set if any was lost.
Wide shift_sticky(Wide value, int shift) { return up_count<Wide>(Rule::sticky, 0, value, shift); }

bool either(const Exact& left, const Exact& right, Class kind) { return left.kind == kind || right.kind == kind; }

}  // namespace

Exact Exact::of(bool negative, Wide significand, int exponent) {
  if (significand == 0) return {Class::finite, negative};
  const int excess = bit_length(significand) - width;
  return {Class::finite, negative, shift_sticky(significand, excess), exponent + excess};
}

Exact Exact::of(const Format& format, Code code) {
  const Decoded decoded = format.decode(code);
  if (decoded.kind != Class::finite)
    return {decoded.kind == Class::infinite ? decoded.kind : Class::nan, decoded.negative};
  const Dyadic parts = format.dyadic(decoded.rank);
  return of(decoded.negative, parts.significand, parts.exponent);
}

Rational Exact::rational() const {
  const auto magnitude = static_cast<SignedWide>(significand);
  return Rational::dyadic(negative ? -magnitude : magnitude, exponent);
}

double Exact::to_double() const {
  const auto top = static_cast<double>(static_cast<std::int64_t>(significand >> spare));
  return std::ldexp(negative ? -top : top, exponent + spare);
}

Exact sum(const Exact& left, const Exact& right) {
  if (either(left, right, Class::nan)) return not_a_number;
  if (either(left, right, Class::infinite)) {
    if (left.kind == right.kind && left.negative != right.negative) return not_a_number;
    return left.is_finite() ? right : left;
  }
  if (left.is_zero() && right.is_zero()) return {Class::finite, left.negative && right.negative};
  if (left.is_zero() || right.is_zero()) return left.is_zero() ? right : left;
  const bool swapped = std::tie(left.exponent, left.significand) < std::tie(right.exponent, right.significand);
  const Exact& larger = swapped ? right : left;
  const Exact& smaller = swapped ? left : right;
  // Bits are lost only where the exponents differ by 4 or more, and then at most one leading bit cancels.
  const Wide aligned = shift_sticky(smaller.significand, larger.exponent - smaller.exponent);
  const Wide total = left.negative == right.negative ? larger.significand + aligned : larger.significand - aligned;
  return Exact::of(larger.negative && total != 0, total, larger.exponent);
}

Exact product(const Exact& left, const Exact& right) {
  const bool negative = left.negative != right.negative;
  if (either(left, right, Class::nan)) return not_a_number;
  if (either(left, right, Class::infinite))
    return left.is_zero() || right.is_zero() ? not_a_number : Exact{Class::infinite, negative};
  return Exact::of(negative, (left.significand >> spare) * (right.significand >> spare),
                   left.exponent + right.exponent + 2 * spare);
}

Exact quotient(const Exact& dividend, const Exact& divisor) {
  const bool negative = dividend.negative != divisor.negative;
  if (either(dividend, divisor, Class::nan) || (!dividend.is_finite() && !divisor.is_finite()) ||
      (dividend.is_zero() && divisor.is_zero()))
    return not_a_number;
  if (!dividend.is_finite() || divisor.is_zero()) return {Class::infinite, negative};
  if (!divisor.is_finite() || dividend.is_zero()) return {Class::finite, negative};
  // Long division, in two digits of `spare` bits.
  const Wide by = divisor.significand >> spare;
  const Wide rest = dividend.significand % by << spare;
  const Wide digits = (dividend.significand / by << spare) + rest / by;
  return Exact::of(negative, digits | (rest % by != 0 ? 1 : 0), dividend.exponent - divisor.exponent - 2 * spare);
}

Exact square_root(const Exact& x) {
  if (x.is_zero() || (x.kind == Class::infinite && !x.negative)) return x;
  if (!x.is_finite() || x.negative) return not_a_number;
  // x = m * 4^half with 1 <= m < 4. The pairs of m's bits are brought down from the top of `pairs`.
  const int half = x.binade() >> 1;
  Wide pairs = x.significand << (2 + (x.binade() & 1));
  Wide root = 0;
  Wide remainder = 0;
  for (int bit = 0; bit < Exact::width; ++bit, pairs <<= 2) {
    remainder = remainder << 2 | pairs >> 126;
    const Wide growth = root << 2 | 1;
    const bool fits = remainder >= growth;
    remainder -= fits ? growth : 0;
    root = root << 1 | (fits ? 1 : 0);
  }
  return {Class::finite, false, root | (remainder != 0 ? 1 : 0), half - Exact::width + 1};
}

Exact rounded(const Exact& x, int quantum, Rule rule) {
  if (!x.is_regular() || quantum <= x.exponent) return x;
  return Exact::of(x.negative, up_count<Wide>(rule, 0, x.significand, quantum - x.exponent), quantum);
}

Exact rounded(const Exact& x, const Format& format, Rule rule) {
  if (!x.is_regular()) return x;
  const Exact result = rounded(x, format.gap_exponent(x.binade()), rule);
  return Place::of(result, format).floor > format.largest_rank(x.negative) ? Exact{Class::infinite, x.negative}
                                                                           : result;
}

Code code_near(const Exact& x, const Format& format, Rule rule) {
  const Wide rank = Place::of(rounded(x, format.gap_exponent(x.binade()), rule), format).floor;
  const auto held = static_cast<Rank>(std::min<Wide>(rank, format.largest_rank(x.negative)));
  return format.encode(x.negative, format.has_zero ? held : std::max<Rank>(held, 1));
}

int top_binade(const Format& format) { return Exact::of(format, format.encode(false, format.largest_rank())).binade(); }

int normal_binade(const Format& format) { return format.quantum + (format.is_fixed() ? 0 : format.fraction_bits); }

std::vector<Code> nonfinite_codes(const Format& format, bool negative) {
  std::vector<Code> codes;
  if (format.has_infinity) codes.push_back(format.infinity(negative));
  if (format.has_nan()) codes.push_back(format.quiet_nan(negative));
  if (format.nan != Nan::ieee) return codes;
  for (const Code payload : {Code{1}, low_mask(format.fraction_bits)})
    codes.push_back(format.infinity(negative) + (payload << format.padding));
  return codes;
}

Place Place::of(const Exact& x, const Format& format) {
  if (x.significand == 0) return {};
  const Wide floor = format.locate({static_cast<std::uint64_t>(x.significand >> spare), x.exponent + spare}).floor;
  const int dropped = format.gap_exponent(x.binade()) - x.exponent;
  if (dropped <= 0) return {floor};
  const Wide remainder = dropped >= Exact::width ? x.significand : x.significand & ((Wide{1} << dropped) - 1);
  return {floor, shift_sticky(remainder, dropped - bits)};
}

}  // namespace sraudit
