// cc -O3 cast.c -o cast && sraudit audit exec:./cast --from binary32 --to bfloat16 --random bits:16
#include <stdint.h>
#include <stdio.h>

// Only the pages that a call touches take memory.
enum { longest_call = 1 << 26 };
static uint32_t x[longest_call], bits[longest_call];
static uint16_t y[longest_call];

int main(void) {
  fputs("sraudit binary\n", stdout);
  uint64_t header[3];  // the count, the seed and the offset
  while (fflush(stdout) == 0 && fread(header, sizeof header, 1, stdin) == 1) {
    const size_t n = header[0];
    if (n > longest_call || fread(x, sizeof *x, n, stdin) != n || fread(bits, sizeof *bits, n, stdin) != n) return 1;
    for (size_t i = 0; i < n; ++i) {
      const int is_nan = (x[i] & 0x7fffffff) > 0x7f800000;
      y[i] = (uint16_t)((is_nan ? x[i] | 0x400000 : x[i] + bits[i]) >> 16);
    }
    fwrite(y, sizeof *y, n, stdout);
    fputs("end\n", stdout);
  }
  return 0;
}
