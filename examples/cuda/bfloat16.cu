// A right kernel:
//   sraudit audit libbfloat16.so:to_bfloat16 --from binary32 --to bfloat16 --random bits:16 --effort complete

#include <sraudit/adapters/cuda.cuh>
#include "bfloat16.cuh"

SRAUDIT_CUDA_KERNEL(to_bfloat16, round_to_bfloat16)
