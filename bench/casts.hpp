#pragma once

#include <algorithm>
#include <cstdint>

/// Casts of binary32 codes, as people write them for speed: in integers, without branches.
namespace bench {

/// On the low 16 bits of the noise.
inline std::uint16_t to_bfloat16(std::uint32_t x, std::uint32_t noise) {
  const bool is_nan = (x & 0x7fffffff) > 0x7f800000;
  return static_cast<std::uint16_t>((is_nan ? x | 0x400000 : x + (noise & 0xffff)) >> 16);
}

/// Saturating, on the high bits of the noise. `Nan` is the code for NaN, without a sign.
template <int ExponentBits, int FractionBits, std::uint32_t Largest, std::uint32_t Nan>
std::uint32_t to_small_float(std::uint32_t x, std::uint32_t noise) {
  constexpr std::uint32_t first_normal = 129 - (1 << (ExponentBits - 1));
  constexpr int dropped = 23 - FractionBits;
  const std::uint32_t magnitude = x & 0x7fffffff;
  const std::uint32_t exponent = magnitude >> 23;
  const std::uint32_t shift = exponent >= first_normal ? 0 : first_normal - exponent;
  const std::uint32_t subnormal = shift > 31 ? 0 : ((magnitude & 0x7fffff) | 0x800000) >> shift;
  const std::uint32_t aligned = shift == 0 ? magnitude - ((first_normal - 1) << 23) : subnormal;
  const std::uint32_t code = (aligned + (noise >> (32 - dropped))) >> dropped;
  return x >> 31 << (ExponentBits + FractionBits) | (magnitude > 0x7f800000 ? Nan : std::min(code, Largest));
}

inline std::uint8_t to_e4m3(std::uint32_t x, std::uint32_t noise) {
  return static_cast<std::uint8_t>(to_small_float<4, 3, 0x7e, 0x7f>(x, noise));
}

}  // namespace bench
