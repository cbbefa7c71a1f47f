#pragma once

#include <cstdint>
#include <sraudit/oracle/wide.hpp>

namespace sraudit {

/// A bijection on 64-bit integers that sends a counter to uniform draws: Steele, Lea and Flood's SplitMix64.
constexpr std::uint64_t mix(std::uint64_t counter) {
  std::uint64_t z = counter * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

/// A scrambling bijection on the integers below 2^bits.
constexpr std::uint64_t permute(std::uint64_t value, int bits) {
  for (std::uint64_t round = 1; round <= 3; ++round) {
    value = value * (mix(round) | 1) & low_mask(bits);
    value ^= value >> (bits + 1) / 2;
  }
  return value;
}

/// The low `bits` bits of a word, in the opposite order.
constexpr std::uint64_t reverse_bits(std::uint64_t word, int bits) {
  std::uint64_t mask = ~std::uint64_t{0};
  for (int half = 32; half > 0; half /= 2) {
    mask ^= mask << half;
    word = (word >> half & mask) | (word & mask) << half;
  }
  return word >> (64 - bits);
}

}  // namespace sraudit
