#pragma once

#include <functional>
#include <sraudit/adapters/device/interface.hpp>

/// What the simulated device's library does. A test sets it through the library's symbol `simulation`.
struct Simulation {
  std::function<sraudit::Code(sraudit::Code x, std::uint32_t word)> round;
  /// Follows each launch, and gives its status.
  std::function<int(const sraudit::device::Launch&, std::uint32_t* tallies)> finish;
  /// Why there is no device.
  const char* problem = nullptr;
  /// Set while `round` is called for a launch, not for a batch.
  bool counting = false;
};
