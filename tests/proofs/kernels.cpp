// Kernels whose pace and faults are set by the environment, so that one file can behave in several ways.
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <sraudit/adapters/device/lane.hpp>
#include <string_view>

using namespace sraudit;

namespace {

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// FAULT holds on every rank, or only on FAULTY_RANK.
bool has_fault(std::string_view fault) {
  return setting("FAULT") == fault &&
         (setting("FAULTY_RANK").empty() || setting("FAULTY_RANK") == setting("OMPI_COMM_WORLD_RANK"));
}

const bool is_wrong = has_fault("wrong");
const bool is_biased = has_fault("biased");
const bool crashes = has_fault("crash");
const bool hangs = has_fault("hang");
const bool kills_rank = has_fault("kill");
const bool is_racy = has_fault("race");
/// Cases a second on each thread, at most. Sleeping costs no processor time.
const double pace = std::strtod(std::string(setting("PACE")).c_str(), nullptr);

void keep_pace(std::uint64_t cases) {
  thread_local double owed = 0;
  owed += pace == 0 ? 0 : static_cast<double>(cases) / pace;
  if (owed > 0.01) usleep(static_cast<useconds_t>(1e6 * owed)), owed = 0;
}

/// Faults that only a long pass meets.
void misbehave(std::uint64_t cases) {
  static std::atomic<std::uint64_t> so_far = 0;
  so_far += cases;
  if (so_far < std::uint64_t{1} << 24) return;
  if (crashes) std::raise(SIGSEGV);
  if (kills_rank) kill(getpgrp(), SIGKILL);
  if (hangs) pause();
}

/// binary16 to e5m2, on the low 8 of any number of bits.
struct Halves {
  using X = std::uint16_t;
  using Word = std::uint32_t;
  using Y = std::uint8_t;

  static Y right(X x, Word word) {
    return static_cast<Y>(((x & 0x7fff) > 0x7c00 ? x | 0x200 : x + (word & 0xff)) >> 8);
  }

  /// Wrong in a few cases, from the first unit to the last.
  static Y wrong(X x, Word word) {
    if ((x == 0x0123 || x == 0xfa41) && word == 0x4d2) return 0x3c;
    return right(x, (x == 0x3d7f || x == 0xc2a5) && word == 0x6ff ? 0 : word);
  }

  static Y round(X x, Word word) { return is_wrong ? wrong(x, word) : right(x, word); }

  static int count(const device::Launch* launch, std::uint32_t* tallies, device::UnusualCases* unusual_cases) {
    keep_pace(launch->cases());
    for (std::uint32_t lane = 0; lane < launch->lanes(); ++lane)
      tallies[lane] = device::Lane<Halves>(*launch, lane).run(unusual_cases[lane]);
    return 0;
  }
};

}  // namespace

extern "C" {

int halves(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  static std::atomic<int> inside = 0;
  const bool has_company = ++inside > 1;
  keep_pace(n);
  misbehave(n);
  --inside;
  const std::uint32_t kept = is_biased ? ~1U : ~0U;
  std::transform(x, x + n, bits, y,
                 [=](std::uint16_t in, std::uint32_t word) { return Halves::right(in, word & kept); });
  if (is_wrong) std::transform(x, x + n, bits, y, Halves::wrong);
  if (is_racy && has_company) std::fill_n(y, n, 0x3c);
  return 0;
}

int on_device(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  std::transform(x, x + n, bits, y, Halves::round);
  return 0;
}

const char* on_device_sraudit_device(int /*version*/, device::Counter* counter) {
  *counter = {"simulated device", 2, 4, 1, Halves::count, [](int) { return "simulated"; }};
  return nullptr;
}

/// Unsigned float:e=2,m=14 to float:e=2,m=1, by the rule fastest with 12 bits.
int long_gaps(std::size_t n, const std::uint16_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  for (std::size_t i = 0; i < n; ++i) y[i] = static_cast<std::uint8_t>(x[i] > 0xc000 ? 7 : (x[i] + 2 * bits[i]) >> 13);
  return 0;
}

/// float:e=5,m=20 to e5m2 on the high 18 of 32 bits: few enough inputs to sweep, and too many cases to enumerate.
int wide(std::size_t n, const std::uint32_t* x, const std::uint32_t* bits, std::uint8_t* y) {
  keep_pace(n);
  const std::uint32_t spoilt = is_wrong ? 0x012345 : ~0U;
  for (std::size_t i = 0; i < n; ++i) {
    const std::uint32_t sum = (x[i] & 0x1ffffff) > 0x1f00000 ? x[i] | 0x80000 : x[i] + (bits[i] >> 14);
    y[i] = static_cast<std::uint8_t>((x[i] & 0x7fffff) == spoilt ? 0x7b : sum >> 18);
  }
  return 0;
}
}
