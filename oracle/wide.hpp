#pragma once

#include <cstdint>

namespace sraudit {

/// Counts of 64-bit words run up to 2^64 inclusive, which takes a wider integer.
__extension__ using Wide = unsigned __int128;
__extension__ using SignedWide = __int128;

/// 2^bits - 1, with all 64 bits set from bits = 64 up.
constexpr std::uint64_t low_mask(int bits) { return bits >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bits) - 1; }

/// floor(value / 2^bits), for any bits >= 0.
constexpr std::uint64_t shift_down(std::uint64_t value, int bits) { return bits >= 64 ? 0 : value >> bits; }

}  // namespace sraudit
