// Exports what adapters/cuda.cuh does, with the lanes run one after another on the CPU.

#include "simulated_device.hpp"

#include <algorithm>
#include <sraudit/adapters/device/lane.hpp>

using namespace sraudit;

extern "C" {
Simulation simulation;
}

namespace {

template <class Input, class Result>
struct Round {
  using X = Input;
  using Word = std::uint32_t;
  using Y = Result;

  static Y round(X x, Word word) { return static_cast<Y>(simulation.round(x, word)); }

  static int batch(std::size_t size, const X* x, const Word* words, Y* y) {
    std::transform(x, x + size, words, y, round);
    return 0;
  }

  static int count(const device::Launch* launch, std::uint32_t* tallies, device::UnusualCases* unusual_cases) {
    simulation.counting = true;
    for (std::uint32_t lane = 0; lane < launch->lanes(); ++lane)
      tallies[lane] = device::Lane<Round>(*launch, lane).run(unusual_cases[lane]);
    simulation.counting = false;
    return simulation.finish ? simulation.finish(*launch, tallies) : 0;
  }

  static const char* open(device::Counter* counter) {
    *counter = {"simulated device", sizeof(X), sizeof(Word), sizeof(Y), count, [](int) { return "simulated"; }};
    return simulation.problem;
  }
};

}  // namespace

// device_X_Y can count; plain_X_Y is the same kernel with only its batch function.
#define EXPORT(x_bits, y_bits)                                                                        \
  using Round##x_bits##y_bits = Round<std::uint##x_bits##_t, std::uint##y_bits##_t>;                  \
  extern "C" int plain_##x_bits##_##y_bits(std::size_t size, const std::uint##x_bits##_t* x,          \
                                           const std::uint32_t* words, std::uint##y_bits##_t* y) {    \
    return Round##x_bits##y_bits::batch(size, x, words, y);                                           \
  }                                                                                                   \
  extern "C" int device_##x_bits##_##y_bits(std::size_t size, const std::uint##x_bits##_t* x,         \
                                            const std::uint32_t* words, std::uint##y_bits##_t* y) {   \
    return Round##x_bits##y_bits::batch(size, x, words, y);                                           \
  }                                                                                                   \
  extern "C" const char* device_##x_bits##_##y_bits##_sraudit_device(int, device::Counter* counter) { \
    return Round##x_bits##y_bits::open(counter);                                                      \
  }

EXPORT(8, 8)
EXPORT(16, 8)
EXPORT(16, 16)
EXPORT(32, 16)
