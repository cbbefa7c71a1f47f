/* A right bfloat16 adder, and a right weight update.
 *
 *   cc -O2 -shared -fPIC arithmetic.c -o libsr.so -lm
 */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef union {
  uint32_t code;
  float value;
} Binary32;

static float widen(uint16_t code) { return (Binary32){.code = (uint32_t)code << 16}.value; }

static uint16_t narrow(float value, uint32_t bits) {
  const uint32_t code = (Binary32){.value = value}.code;
  return (uint16_t)((isnan(value) ? code | 0x400000 : code + (bits & 0xffff)) >> 16);
}

/* SplitMix64. */
static uint64_t mix(uint64_t counter) {
  uint64_t z = counter * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

int add(size_t n, const uint16_t* x, const uint16_t* x2, const uint32_t* bits, uint16_t* y) {
  for (size_t i = 0; i < n; ++i) y[i] = narrow(widen(x[i]) + widen(x2[i]), bits[i]);
  return 0;
}

int update(size_t n, const float* decay, const uint16_t* weight, const uint16_t* step, uint64_t seed, uint16_t* y) {
  for (size_t i = 0; i < n; ++i)
    y[i] = narrow(fmaf(decay[i], widen(weight[i]), widen(step[i])), (uint32_t)mix(mix(seed) + i));
  return 0;
}
