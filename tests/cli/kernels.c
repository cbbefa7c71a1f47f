/* Kernels as users write them, from binary32 to bfloat16 unless their names say otherwise. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint16_t add_noise(uint32_t x, uint64_t noise) {
  return (uint16_t)(((x & 0x7fffffff) > 0x7f800000 ? x | 0x400000 : x + (noise & 0xffff)) >> 16);
}

static uint64_t hash(uint64_t z) {
  z = (z ^ z >> 33) * 0xff51afd7ed558ccd;
  z = (z ^ z >> 33) * 0xc4ceb9fe1a85ec53;
  return z ^ z >> 33;
}

static uint32_t code_of(float x) {
  uint32_t code;
  memcpy(&code, &x, sizeof code);
  return code;
}

int right(size_t n, const uint32_t* x, const uint32_t* bits, uint16_t* y) {
  for (size_t i = 0; i < n; ++i) y[i] = add_noise(x[i], bits[i]);
  return 0;
}

int wide_words(size_t n, const uint32_t* x, const uint64_t* bits, uint16_t* y) {
  for (size_t i = 0; i < n; ++i) y[i] = add_noise(x[i], bits[i] >> 48);
  return 0;
}

int values(size_t n, const uint32_t* x, const uint32_t* bits, uint32_t* y) {
  for (size_t i = 0; i < n; ++i) y[i] = (uint32_t)add_noise(x[i], bits[i]) << 16;
  return 0;
}

uint16_t scalar(float x, uint32_t bits) { return add_noise(code_of(x), bits); }

uint16_t scalar_seeded(float x, uint64_t seed, uint64_t index) {
  return add_noise(code_of(x), hash(hash(seed) + index));
}

uint16_t scalar_hidden(float x) {
  static uint64_t counter;
  return add_noise(code_of(x), hash(++counter));
}

double scalar_double_to_int8_value(double x, uint32_t bits) {
  return isnan(x) ? 0 : fmin(fmax(floor(x) + (bits * 0x1p-32 < x - floor(x)), -128), 127);
}

int seeded(size_t n, const float* x, uint64_t seed, uint16_t* y) {
  for (size_t i = 0; i < n; ++i) y[i] = scalar_seeded(x[i], seed, i);
  return 0;
}

int hidden(size_t n, const float* x, uint16_t* y) {
  for (size_t i = 0; i < n; ++i) y[i] = scalar_hidden(x[i]);
  return 0;
}

int chatty(size_t n, const uint32_t* x, const uint32_t* bits, uint16_t* y) {
  if (n == 1) puts("hello");
  return right(n, x, bits, y);
}

/* It has only eight bits too. */
uint16_t crashes_on_infinity(float x, uint32_t bits) {
  if (code_of(x) == 0x7f800000) abort();
  return add_noise(code_of(x), bits & 0xff00);
}

uint16_t exits_in_one_binade(float x, uint32_t bits) {
  if (code_of(x) >> 23 == 200) exit(0);
  return scalar(x, bits);
}

uint16_t hangs_on_infinity(float x, uint32_t bits) {
  if (code_of(x) == 0xff800000) pause();
  return scalar(x, bits);
}

int refuses_long_calls(size_t n, const uint32_t* x, const uint32_t* bits, uint16_t* y) {
  return n > 50000 ? 7 : right(n, x, bits, y);
}

int overruns(size_t n, const uint32_t* x, const uint32_t* bits, uint16_t* y) {
  return right((n + 7) / 8 * 8, x, bits, y);
}

int skips_the_tail(size_t n, const uint32_t* x, const uint32_t* bits, uint16_t* y) {
  return right(n / 4 * 4, x, bits, y);
}

int overwrites_input(size_t n, uint32_t* x, const uint32_t* bits, uint16_t* y) {
  right(n, x, bits, y);
  memset(x, 0, n * sizeof *x);
  return 0;
}

int shares_scratch(size_t n, const uint32_t* x, const uint32_t* bits, uint16_t* y) {
  static uint32_t scratch[1 << 21];
  static volatile int waits;
  memcpy(scratch, x, n * sizeof *x);
  /* Lets other threads in, however busy the machine is. */
  if (n == 2048 && waits < 400) {
    waits = waits + 1;
    usleep(2000);
  }
  return right(n, scratch, bits, y);
}

/* From binary32 to binary16, by way of the nearest value, which stays behind in a floating-point register. */
static uint16_t to_half(float x, uint32_t bits) {
  const _Float16 nearest = (_Float16)x;
  uint16_t code;
  memcpy(&code, &nearest, sizeof code);
  if (!(fabsf(x) <= 65504)) return code;
  code -= fabsf((float)nearest) > fabsf(x);
  const int exponent = code >> 10 & 31;
  const double gaps = ldexp(fabsf(x), 25 - (exponent > 0 ? exponent : 1));
  return code + (bits * 0x1p-32 < gaps - floor(gaps));
}

uint16_t half_code(float x, uint32_t bits) { return to_half(x, bits); }
uint16_t half_code_few_bits(float x, uint32_t bits) { return to_half(x, bits & 0xe0000000); }

/* As in an optimised function, the integer register is left with something like the result. */
__attribute__((noinline)) static uint16_t truncated(float x) { return to_half(x, 0); }

_Float16 half_float(float x, uint32_t bits) {
  const volatile union {
    uint16_t code;
    _Float16 half;
  } result = {to_half(x, bits)};
  const volatile uint16_t left = truncated(x);
  (void)left;
  return result.half;
}

_Float16 half_sum(_Float16 x, _Float16 x2, uint32_t bits) { return half_float((float)x + (float)x2, bits); }

int matrix(size_t rows, size_t columns, const uint32_t* x, uint64_t seed, uint16_t* y) {
  for (size_t i = 0; i < rows * columns; ++i) y[i] = add_noise(x[i], hash(hash(seed + 1) + i));
  return 0;
}

int matrix_of_one_row(size_t rows, size_t columns, const uint32_t* x, uint64_t seed, uint16_t* y) {
  for (size_t row = 0; row < rows; ++row) matrix(1, columns, x + row * columns, seed, y + row * columns);
  return 0;
}
