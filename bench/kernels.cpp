// Kernels to time, built for the machine at hand. All take binary32.
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace {

std::uint16_t to_bfloat16(std::uint32_t x, std::uint32_t noise) {
  const bool is_nan = (x & 0x7fffffff) > 0x7f800000;
  return static_cast<std::uint16_t>((is_nan ? x | 0x400000 : x + (noise & 0xffff)) >> 16);
}

std::uint32_t hash(std::uint32_t h) {
  h = (h ^ h >> 16) * 0x85ebca6b;
  h = (h ^ h >> 13) * 0xc2b2ae35;
  return h ^ h >> 16;
}

/// SplitMix64, one element at a time.
std::uint32_t next(std::uint64_t& state) {
  std::uint64_t z = state += 0x9e3779b97f4a7c15;
  asm("" : "+r"(z));  // Keeps the loop scalar, like most kernels with a generator.
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return static_cast<std::uint32_t>(z >> 32);
}

/// Saturating e4m3, in integers.
std::uint8_t to_e4m3(std::uint32_t x, std::uint32_t noise) {
  const std::uint32_t magnitude = x & 0x7fffffff;
  const std::uint32_t exponent = magnitude >> 23;
  const std::uint32_t shift = exponent >= 121 ? 0 : 121 - exponent;
  const std::uint32_t subnormal = shift > 31 ? 0 : ((magnitude & 0x7fffff) | 0x800000) >> shift;
  const std::uint32_t code = ((shift == 0 ? magnitude - (120U << 23) : subnormal) + (noise >> 12)) >> 20;
  return static_cast<std::uint8_t>((x >> 24 & 0x80) | (magnitude > 0x7f800000 ? 0x7f : code > 0x7e ? 0x7e : code));
}

}  // namespace

extern "C" {

int bf16(std::size_t n, const std::uint32_t* x, const std::uint32_t* bits, std::uint16_t* y) {
  for (std::size_t i = 0; i < n; ++i) y[i] = to_bfloat16(x[i], bits[i]);
  return 0;
}

/// For complete enumeration, with 3 and with 8 random bits.
int bf16_3(std::size_t n, const std::uint32_t* x, const std::uint32_t* bits, std::uint16_t* y) {
  for (std::size_t i = 0; i < n; ++i) y[i] = to_bfloat16(x[i], bits[i] << 13);
  return 0;
}

int bf16_8(std::size_t n, const std::uint32_t* x, const std::uint32_t* bits, std::uint16_t* y) {
  for (std::size_t i = 0; i < n; ++i) y[i] = to_bfloat16(x[i], bits[i] << 8);
  return 0;
}

int e4m3(std::size_t n, const std::uint32_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  for (std::size_t i = 0; i < n; ++i) y[i] = to_e4m3(x[i], bits[i]);
  return 0;
}

/// From bfloat16, with 16 random bits.
int bf16_e4m3(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  for (std::size_t i = 0; i < n; ++i) y[i] = to_e4m3(std::uint32_t{x[i]} << 16, bits[i] << 16);
  return 0;
}

std::int8_t int8(float x, std::uint32_t bits) {
  return std::isnan(x) ? std::int8_t{0}
                       : static_cast<std::int8_t>(std::fmin(std::fmax(std::floor(x + bits * 0x1p-32), -128), 127));
}

int bf16_seed(std::size_t n, const std::uint32_t* x, std::uint64_t seed, std::uint16_t* y) {
  std::uint64_t state =
      std::uint64_t{hash(static_cast<std::uint32_t>(seed))} << 32 | hash(static_cast<std::uint32_t>(~seed));
  for (std::size_t i = 0; i < n; ++i) y[i] = to_bfloat16(x[i], next(state));
  return 0;
}

int e4m3_hidden(std::size_t n, const std::uint32_t* x, std::uint8_t* y) {
  static std::uint64_t state = 0;
  for (std::size_t i = 0; i < n; ++i) y[i] = to_e4m3(x[i], next(state));
  return 0;
}
}
