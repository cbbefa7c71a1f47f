// Kernels to time. Those named short_* take float:e=8,m=19, whose sweep is a sixteenth of binary32's.
#include <bit>
#include <cmath>
#include <cstddef>
#include "casts.hpp"

using namespace bench;

namespace {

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

std::uint64_t state_of(std::uint64_t seed) {
  return std::uint64_t{hash(static_cast<std::uint32_t>(seed))} << 32 | hash(static_cast<std::uint32_t>(~seed));
}

template <class X, class Word, class Y, class Round>
int each(std::size_t n, const X* x, const Word* bits, Y* y, Round round) {
  for (std::size_t i = 0; i < n; ++i) y[i] = static_cast<Y>(round(x[i], bits[i]));
  return 0;
}

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

}  // namespace

extern "C" {

int bf16(std::size_t n, const u32* x, const u32* bits, u16* y) { return each(n, x, bits, y, to_bfloat16); }
int e4m3(std::size_t n, const u32* x, const u32* bits, u8* y) { return each(n, x, bits, y, to_e4m3); }

int fp16(std::size_t n, const u32* x, const u32* bits, u16* y) {
  return each(n, x, bits, y, to_small_float<5, 10, 0x7bff, 0x7e00>);
}

/// Few enough bits for a complete enumeration.
int bf16_3(std::size_t n, const u32* x, const u32* bits, u16* y) {
  return each(n, x, bits, y, [](u32 in, u32 word) { return to_bfloat16(in, word << 13); });
}

int short_bf16_6(std::size_t n, const u32* x, const u32* bits, u16* y) {
  return each(n, x, bits, y, [](u32 in, u32 word) { return to_bfloat16(in << 4, word << 10); });
}

int bf16_value(std::size_t n, const u32* x, const u32* bits, u32* y) {
  return each(n, x, bits, y, [](u32 in, u32 word) { return u32{to_bfloat16(in, word)} << 16; });
}

int bf16_e4m3(std::size_t n, const u16* x, const u32* bits, u8* y) {
  return each(n, x, bits, y, [](u32 in, u32 word) { return to_e4m3(in << 16, word << 16); });
}

int bf16_e2m1(std::size_t n, const u16* x, const u32* bits, u8* y) {
  return each(n, x, bits, y, [](u32 in, u32 word) { return to_small_float<2, 1, 7, 7>(in << 16, word << 16); });
}

int fp16_e5m2(std::size_t n, const u16* x, const u32* bits, u8* y) {
  return each(n, x, bits, y,
              [](u32 in, u32 word) { return ((in & 0x7fff) > 0x7c00 ? in | 0x200 : in + (word >> 8)) >> 8; });
}

/// The high half of binary64 has 11 exponent bits and 20 fraction bits.
int fp64_high(std::size_t n, const u64* x, const u32* bits, u32* y) {
  return each(n, x, bits, y,
              [](u64 in, u32 word) { return (in << 1 > u64{0x7ff} << 53 ? in | u64{1} << 51 : in + word) >> 32; });
}

int int8(std::size_t n, const u32* x, const u32* bits, std::int8_t* y) {
  return each(n, x, bits, y, [](u32 in, u32 word) {
    const auto value = std::bit_cast<float>(std::min(in & 0x7fffffff, 0x43000000U));
    const int rounded = (static_cast<int>(value * 0x1p23F) + static_cast<int>(word >> 9)) >> 23;
    return in >> 31 != 0 ? -rounded : std::min(rounded, 127);
  });
}

/// The sum of two bfloat16 values. binary32 holds it unless they are far apart, and then to within the tolerance.
int add(std::size_t n, const u16* x, const u16* x2, const u32* bits, u16* y) {
  const auto value = [](u32 code) { return std::bit_cast<float>(code << 16); };
  for (std::size_t i = 0; i < n; ++i) y[i] = to_bfloat16(std::bit_cast<u32>(value(x[i]) + value(x2[i])), bits[i]);
  return 0;
}

/// mxfp8 with e4m3 elements, under the smallest scale that clips none of them.
int mxfp8(std::size_t n, const u32* x, const u32* bits, u8* y, u8* scales) {
  for (std::size_t first = 0; first < n; first += 32) {
    const std::size_t end = std::min(first + 32, n);
    u32 largest = 0;
    for (std::size_t i = first; i < end; ++i) largest = std::max(largest, x[i] & 0x7fffffff);
    const u32 scale = std::max((largest + 0x1fffff) >> 23, 8U) - 8;
    scales[first / 32] = static_cast<u8>(largest >= 0x7f800000 ? 0xff : scale);
    const auto factor = std::bit_cast<float>((254 - scale) << 23);
    for (std::size_t i = first; i < end; ++i)
      y[i] = to_e4m3(std::bit_cast<u32>(std::bit_cast<float>(x[i]) * factor), bits[i]);
  }
  return 0;
}

u16 short_scalar(u32 x, u32 bits) { return to_bfloat16(x << 4, bits); }
u8 scalar_fp16_e5m2(u16 x, u32 bits) {
  return static_cast<u8>(((x & 0x7fff) > 0x7c00 ? x | 0x200 : x + (bits & 0xff)) >> 8);
}

u16 short_scalar_seed(u32 x, u64 seed, u64 index) {
  u64 state = state_of(seed) + index * 0x9e3779b97f4a7c15;
  return to_bfloat16(x << 4, next(state));
}

int short_seed(std::size_t n, const u32* x, u64 seed, u16* y) {
  u64 state = state_of(seed);
  for (std::size_t i = 0; i < n; ++i) y[i] = to_bfloat16(x[i] << 4, next(state));
  return 0;
}

int short_hidden(std::size_t n, const u32* x, u8* y) {
  static u64 state = 0;
  for (std::size_t i = 0; i < n; ++i) y[i] = to_e4m3(x[i] << 4, next(state));
  return 0;
}
}
