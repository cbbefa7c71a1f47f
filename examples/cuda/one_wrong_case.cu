// A kernel that is wrong on one case in 2^48, which only --effort complete is sure to find:
//   sraudit audit libone_wrong_case.so:to_bfloat16 --from binary32 --to bfloat16 --random bits:16 --effort complete

#include <sraudit/adapters/cuda.cuh>
#include "bfloat16.cuh"

/// The wrong result is still a neighbor, and its word is far from the threshold and from both extremes.
__device__ std::uint16_t round_all_but_one(float x, std::uint32_t bits) {
  const bool wrong = __float_as_uint(x) == 0xd3a7c91e && bits == 0x9b35;
  return round_to_bfloat16(x, wrong ? 0 : bits);
}

SRAUDIT_CUDA_KERNEL(to_bfloat16, round_all_but_one)
