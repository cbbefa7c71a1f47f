#pragma once

#include <sraudit/adapters/device/device.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// Consecutive inputs of one stretch, as a device counted them.
struct DeviceCounts {
  std::size_t stretch = 0;
  std::uint64_t first = 0;
  /// For each input, how many words went up, and whether any gave a stray result.
  std::vector<std::uint64_t> ups;
  std::vector<std::uint8_t> astray;
};

/// Runs inputs with every word on a device, in launches short enough for progress to show and a hang to be noticed.
class DeviceCounting {
 public:
  DeviceCounting(CastSession& session, const DeviceKernel& kernel, Ledger& ledger);

  /// Counts `size` inputs from `first` on, and enters their stray and misplaced results in the ledger.
  void count(std::size_t stretch, std::uint64_t first, std::size_t size, DeviceCounts& counts);

  /// Measured for half a second, whatever the budget: a GPU shows its speed only on billions of cases.
  double seconds_per_case(std::size_t stretch);

 private:
  static constexpr std::uint32_t fewest_lanes = 256;

  /// A launch of these inputs, with as many words from `first_word` on as it has room for.
  device::Launch plan(std::size_t stretch, std::uint64_t first, std::size_t inputs, std::uint64_t first_word) const;
  /// Returns the seconds that it took.
  double run(const device::Launch& launch);
  void run_within_budget(const device::Launch& launch);
  /// Adds the last launch, which starts at the counts' input `done`, to them.
  void collect(const device::Launch& launch, std::size_t done, DeviceCounts& counts);
  /// Whether a lane has a stray result. Empty when its unusual cases do not settle that.
  std::optional<bool> judge(const Probe& probe, const device::UnusualCases& odd);
  /// Settles it with a lane for each word of the slice that holds this one.
  bool judge_each_word(const Probe& probe, std::uint64_t word);

  CastSession& session_;
  const DeviceKernel& kernel_;
  Ledger& ledger_;
  int word_bits_;
  int slice_bits_;
  /// The most lanes of the next launch. No count depends on it.
  std::uint32_t lanes_ = fewest_lanes;
  std::vector<std::uint32_t> tallies_;
  std::vector<device::UnusualCases> unusual_cases_;
};

}  // namespace sraudit
