#pragma once

#include <sraudit/audit/host.hpp>
#include <sraudit/properties/contract/cast.hpp>

namespace sraudit {

/// Why a kernel failed to run.
struct Breakdown {
  Finding finding;
  /// Where the input that does it lies. Empty when no one input is to blame.
  std::optional<Area> area;
  /// Whether the call failed again on one thread.
  bool reproduced = false;
  /// Where a long call failed: a length up to which calls went well.
  std::optional<std::uint64_t> longest;
  /// Where the length is to blame: a number whose multiples go well.
  std::optional<std::uint64_t> multiple_of;
  /// Where inputs are: the ranges within which it runs, if those leave them out.
  std::optional<Contract> narrowed;
  bool is_of_tensor = false;
};

/// Replays the calls that were under way, and shrinks one that fails again to the input or the length that does it.
Breakdown diagnose(Host& host, const Host::Ending& ending, const Options& options);

}  // namespace sraudit
