#include <stddef.h>
#include <stdint.h>

/* binary32 to bfloat16, with 16 random bits for each element. */
int to_bf16(size_t n, const uint32_t* x, const uint32_t* bits, uint16_t* y) {
  for (size_t i = 0; i < n; ++i) {
    const int is_nan = (x[i] & 0x7fffffff) > 0x7f800000;
    y[i] = (uint16_t)((is_nan ? x[i] | 0x400000 : x[i] + bits[i]) >> 16);
  }
  return 0;
}
