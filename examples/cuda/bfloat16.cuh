#pragma once

#include <cstdint>

/// binary32 to bfloat16 with 16 random bits: add them to the dropped bits, and truncate.
__device__ inline std::uint16_t round_to_bfloat16(float x, std::uint32_t bits) {
  const std::uint32_t code = __float_as_uint(x);
  // Noise could carry out of a NaN, and truncation could leave it no payload.
  const std::uint32_t noisy = isnan(x) ? code | 0x00400000 : code + bits;
  return static_cast<std::uint16_t>(noisy >> 16);
}
