#include <sraudit/oracle/format.hpp>

#include <fmt/format.h>
#include <algorithm>

namespace sraudit {
namespace {

/// Stands for any rank too large to hold. It is past the largest value of every format.
constexpr Wide far_past_largest = Wide{1} << 100;

/// The greatest magnitude field that is not a NaN.
std::uint64_t top_number(const Format& format) {
  const std::uint64_t all_ones = low_mask(format.magnitude_bits());
  if (format.nan == Nan::ieee) return all_ones - low_mask(format.fraction_bits);
  return format.nan == Nan::all_ones ? all_ones - 1 : all_ones;
}

Code with_sign(const Format& format, bool negative, std::uint64_t field) {
  return (negative && format.is_signed() ? field | Code{1} << (format.bits - 1) : field) << format.padding;
}

/// The rank of steps * 2^gap_exponent, in a binade whose gap that is.
Wide rank_of(const Format& format, int gap_exponent, Wide steps) {
  return (static_cast<Wide>(gap_exponent - format.quantum) << format.fraction_bits) + steps;
}

}  // namespace

Rank Format::largest_rank(bool negative) const {
  if (negative && sign != Sign::magnitude) return is_signed() ? (Rank{1} << (bits - 1)) - (symmetric ? 1 : 0) : 0;
  return top_number(*this) - (has_infinity ? 1 : 0) + (has_zero ? 0 : 1);
}

Rational Format::lowest() const { return has_zero || is_signed() ? -magnitude(largest_rank(true)) : magnitude(1); }

Decoded Format::decode(Code code) const {
  const Code fields = code >> padding;
  const bool negative = is_signed() && (fields >> (bits - 1) & 1) != 0;
  const Code above = shift_down(fields, bits);
  if (sign == Sign::twos_complement) {
    // A narrow integer may come sign-extended to the width of its carrier.
    if (above != 0 && (!negative || above != low_mask(8 * bytes() - bits))) return {Class::invalid};
    const Rank rank = (negative ? 0 - fields : fields) & low_mask(bits);
    return {rank > largest_rank(negative) ? Class::invalid : Class::finite, negative, rank};
  }
  if (above != 0) return {Class::invalid};
  const std::uint64_t field = fields & low_mask(magnitude_bits());
  const std::uint64_t top = top_number(*this);
  if ((code & low_mask(padding)) != 0)
    return {nan == Nan::ieee && field >= top ? Class::nan : Class::invalid, negative};
  if (field > top || (nan == Nan::negative_zero && negative && field == 0)) return {Class::nan, negative};
  if (has_infinity && field == top) return {Class::infinite, negative};
  return {Class::finite, negative, has_zero ? field : field + 1};
}

Code Format::encode(bool negative, Rank rank) const {
  if (sign == Sign::twos_complement) return (negative ? 0 - rank : rank) & low_mask(bits);
  return with_sign(*this, negative && (rank != 0 || has_negative_zero()), has_zero ? rank : rank - 1);
}

Code Format::infinity(bool negative) const { return with_sign(*this, negative, top_number(*this)); }

Code Format::quiet_nan(bool negative) const {
  if (nan == Nan::negative_zero) return with_sign(*this, true, 0);
  return with_sign(*this, negative, top_number(*this) + (nan == Nan::ieee ? Code{1} << (fraction_bits - 1) : 1));
}

Dyadic Format::dyadic(Rank rank) const {
  const auto exponent_field = static_cast<int>(shift_down(rank, fraction_bits));
  if (exponent_field == 0) return {rank, quantum};
  return {(rank & low_mask(fraction_bits)) | Rank{1} << fraction_bits, quantum + exponent_field - 1};
}

Rational Format::magnitude(Rank rank) const {
  const Dyadic parts = dyadic(rank);
  return Rational::dyadic(parts.significand, parts.exponent);
}

std::optional<Rational> Format::value(Code code) const {
  const Decoded decoded = decode(code);
  if (decoded.kind != Class::finite) return std::nullopt;
  return decoded.negative ? -magnitude(decoded.rank) : magnitude(decoded.rank);
}

std::optional<Code> Format::code_of(const Rational& x) const {
  if (x < lowest() || x > largest() || (x == 0 && !has_zero)) return std::nullopt;
  const auto rank = static_cast<Rank>(floor_rank(x.abs()));
  return magnitude(rank) == x.abs() ? std::optional(encode(x < 0, rank)) : std::nullopt;
}

int Format::gap_exponent(int binade) const { return is_fixed() ? quantum : std::max(quantum, binade - fraction_bits); }

Location Format::locate(Dyadic magnitude) const {
  if (magnitude.significand == 0) return {};
  const int gap = gap_exponent(magnitude.exponent + static_cast<int>(std::bit_width(magnitude.significand)) - 1);
  const int dropped = gap - magnitude.exponent;
  if (dropped < -63) return {far_past_largest};
  if (dropped <= 0) return {rank_of(*this, gap, Wide{magnitude.significand} << -dropped)};
  return {rank_of(*this, gap, shift_down(magnitude.significand, dropped)),
          {magnitude.significand & low_mask(dropped), dropped}};
}

Wide Format::floor_rank(const Rational& magnitude) const {
  if (magnitude == 0) return 0;
  const int binade = magnitude.floor_log2();
  const int gap = gap_exponent(binade);
  return binade - gap > 64 ? far_past_largest : rank_of(*this, gap, magnitude.scaled(-gap).floor());
}

std::string Format::hex(Code code) const { return fmt::format("0x{:0{}x}", code, 2 * bytes()); }

std::string Format::describe(Code code) const {
  const Decoded decoded = decode(code);
  if (decoded.kind == Class::invalid) return "no value of " + name;
  if (decoded.kind == Class::nan) return "nan";
  return (decoded.negative ? "-" : "") + (decoded.kind == Class::infinite ? "inf" : magnitude(decoded.rank).text());
}

}  // namespace sraudit
