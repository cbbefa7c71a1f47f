#pragma once

#include <sraudit/properties/run/prober.hpp>

/// How long an audit's calls get. Lengths here count the elements of the user's kernel.
namespace sraudit {

inline constexpr std::uint64_t usual_longest_call = std::uint64_t{1} << 26;

/// The least that `--longest` may be.
std::uint64_t least_longest(const Signature& signature);

/// Settles the longest call, from `--longest`, the effort, the kernel's speed class, the budget and the memory, and
/// enters it in the scorecard. A default budget grows by what long calls take.
std::uint64_t settle_longest(Prober& prober);

struct SizedCall {
  std::uint64_t length = 0;
  /// It is one of the few that must not be padded, even for a kernel that is compiled for each length.
  bool is_exact = false;
};

/// Rising lengths that end with `longest`. Each power of two from 128 on is followed by one with a remainder in every
/// tile, and one with none, as far as `allowance` elements go. All are multiples of `granule`.
std::vector<SizedCall> size_classes(std::uint64_t longest, std::uint64_t allowance, std::uint64_t granule,
                                    Random& random);
/// Those of an audit. Call it once.
std::vector<SizedCall> size_classes(Prober& prober);

}  // namespace sraudit
