/* A right MXFP4 quantiser that packs two elements into a byte.
 *
 *   cc -O2 -shared -fPIC mxfp4.c -o libmxfp4.so -lm
 *   sraudit audit ./libmxfp4.so:to_mxfp4 --from binary32 --to mxfp4 --random bits:32 --pack low-first
 */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

static int to_e2m1(float target, uint32_t word) {
  const float size = fabsf(target) < 6 ? fabsf(target) : 6;
  /* The code below, plus the position in the gap: gaps are 0.5 up to 2, 1 up to 4, and then 2. */
  const double place = size < 2 ? 2.0 * size : size < 4 ? size + 2.0 : size / 2.0 + 4;
  const int below = (int)place;
  return (signbit(target) ? 8 : 0) | (below + (word * 0x1p-32 < place - below));
}

int to_mxfp4(size_t n, const float* x, const uint32_t* bits, uint8_t* y, uint8_t* scales) {
  for (size_t first = 0; first < n; first += 32) {
    float amax = 0;
    for (size_t i = first; i < first + 32; ++i) amax = fabsf(x[i]) > amax ? fabsf(x[i]) : amax;
    /* Rounding the scale up keeps every element within 6. */
    const int exponent = (int)fminf(fmaxf(ceilf(log2f(amax / 6)), -127), 127);
    const float factor = ldexpf(1, -exponent);
    scales[first / 32] = (uint8_t)(exponent + 127);
    for (size_t i = first; i < first + 32; i += 2)
      y[i / 2] = (uint8_t)(to_e2m1(x[i] * factor, bits[i]) | to_e2m1(x[i + 1] * factor, bits[i + 1]) << 4);
  }
  return 0;
}
