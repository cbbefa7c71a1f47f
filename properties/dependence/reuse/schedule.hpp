#pragma once

#include <sraudit/properties/run/lengths.hpp>

namespace sraudit {

/// Calls among which most reuse of draws has two places to show in. Lengths count the kernel's own elements.
struct Schedule {
  struct Entry {
    std::uint64_t length = 0;
    std::uint64_t seed = 0;
    std::uint64_t offset = 0;
    /// As in a SizedCall.
    bool is_exact = false;
    /// It is there for its length, and not for its seed or offset.
    bool is_sized = false;
  };

  /// How much it may take beside the sized calls.
  struct Scale {
    /// Of about 250 calls, whose seeds have every difference to 4,096, and the usual strides, between them.
    std::uint64_t middling = 0;
    /// Of 4,200 more, so that each sized call has all those differences too. 0 leaves them out.
    std::uint64_t brief = 0;
    std::uint64_t most_offsets = 0;
  };

  static constexpr std::uint64_t seed_differences = 4096;

  /// The calls of each size come after the short ones, in rising lengths.
  static Schedule of(const Randomness& randomness, std::span<const SizedCall> sized, Scale scale, Random& random);
  /// A seed that stays within its bits when a stride is added, or when it is multiplied by up to 8.
  static std::uint64_t modest_seed(int bits, Random& random);

  std::vector<Entry> calls;
  /// Any period up to this puts the same draws in two places.
  std::uint64_t period = 0;
};

}  // namespace sraudit
