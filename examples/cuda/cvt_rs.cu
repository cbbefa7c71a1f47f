// NOT RUN: this compiles for sm_100a, but has never been run on a GPU that has the instruction.
// Give nvcc -gencode arch=compute_100a,code=sm_100a, as -arch=sm_100a also makes PTX for a target without it.
//
// PTX cvt.rs rounds a pair, each half of its word serving one slot. Each slot is audited by itself:
//   sraudit audit libcvt_rs.so:low_slot --from binary32 --to bfloat16 --random bits:16 --effort complete
// Add --expect fastest:16 --layout low to hold it to the documented carry, bit for bit.

#include <cstdint>
#include <sraudit/adapters/cuda.cuh>

__device__ std::uint32_t round_pair(float high, float low, std::uint32_t bits) {
  std::uint32_t pair;
  asm("cvt.rs.bf16x2.f32 %0, %1, %2, %3;" : "=r"(pair) : "f"(high), "f"(low), "r"(bits));
  return pair;
}

__device__ std::uint16_t round_low(float x, std::uint32_t bits) {
  return static_cast<std::uint16_t>(round_pair(0, x, bits));
}

__device__ std::uint16_t round_high(float x, std::uint32_t bits) {
  return static_cast<std::uint16_t>(round_pair(x, 0, bits << 16) >> 16);
}

SRAUDIT_CUDA_KERNEL(low_slot, round_low)
SRAUDIT_CUDA_KERNEL(high_slot, round_high)
