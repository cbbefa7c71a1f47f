// Kernels from binary16 to e5m2, each exported for the GPU as NAME and for the CPU as NAME_on_cpu.

#include <sraudit/adapters/cuda.cuh>
#include <sraudit/adapters/mix.hpp>

using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

#define ON_BOTH(name, X, Word, Y, result)                                               \
  __host__ __device__ Y round_##name(X x, Word word) { return static_cast<Y>(result); } \
  SRAUDIT_CUDA_KERNEL(name, round_##name)                                               \
  extern "C" int name##_on_cpu(std::size_t size, const X* x, const Word* words, Y* y) { \
    for (std::size_t i = 0; i < size; ++i) y[i] = round_##name(x[i], words[i]);         \
    return 0;                                                                           \
  }

constexpr bool is_nan(uint16_t x) { return (x & 0x7fff) > 0x7c00; }
constexpr uint32_t add(uint16_t x, uint64_t noise) { return (is_nan(x) ? x | 0x200 : x + (noise & 0xff)) >> 8; }

ON_BOTH(right, uint16_t, uint32_t, uint8_t, add(x, word))
ON_BOTH(reversed, uint16_t, uint32_t, uint8_t, add(x, sraudit::reverse_bits(word, 8)))
ON_BOTH(hashed, uint16_t, uint32_t, uint8_t, add(x, sraudit::permute(word ^ (x & 0xff), 8)))
ON_BOTH(small_draws, uint16_t, uint32_t, uint8_t, add(x, ~word))
ON_BOTH(three_bits, uint16_t, uint32_t, uint8_t, add(x, word << 5))
ON_BOTH(top_of_18, uint16_t, uint32_t, uint8_t, add(x, word >> 10))
ON_BOTH(as_value, uint16_t, uint32_t, uint16_t, add(x, word) << 8)
ON_BOTH(any_nan, uint16_t, uint32_t, uint8_t, is_nan(x) ? (word & 0x80) | (0x7d + word % 3) : add(x, word))
ON_BOTH(loses_nan, uint16_t, uint32_t, uint8_t, (x + word) >> 8)
ON_BOTH(flushes, uint16_t, uint32_t, uint8_t, (x & 0x7c00) == 0 ? x >> 8 & 0x80 : add(x, word))
ON_BOTH(one_stray, uint16_t, uint32_t, uint8_t, x == 0xc7c9 && word == 0x9b ? 0x11 : add(x, word))
ON_BOTH(one_wrong, uint16_t, uint32_t, uint8_t, add(x, x == 0xc7c9 && word == 0x9b ? 0 : word))
ON_BOTH(wide_word, uint16_t, uint64_t, uint8_t, add(x, word >> 25))
// From binary32 to its top 11 bits, with one random bit: a gap is longer than a launch.
ON_BOTH(long_gaps, uint32_t, uint32_t, uint16_t, (x + (word << 20)) >> 21)

__device__ uint8_t trap_once(uint16_t x, uint32_t word) {
  if (x == 0xc7c9 && word == 0x9b) __trap();
  return static_cast<uint8_t>(add(x, word));
}
SRAUDIT_CUDA_KERNEL(traps, trap_once)

/// It stalls for a bounded time, so that no test can leave a GPU spinning.
__device__ uint8_t stall_once(uint16_t x, uint32_t word) {
  for (int i = 0; x == 0xc7c9 && word == 0x9b && i < 8000; ++i) __nanosleep(1'000'000);
  return static_cast<uint8_t>(add(x, word));
}
SRAUDIT_CUDA_KERNEL(stalls, stall_once)
