#pragma once

#include <sraudit/adapters/mix.hpp>
#include <sraudit/oracle/format.hpp>

namespace sraudit {

/// The audit's own randomness. It is the same on every machine.
class Random {
 public:
  explicit Random(std::uint64_t seed) : counter_(mix(seed + 1)) {}
  std::uint64_t next() { return mix(++counter_); }
  std::uint64_t below(std::uint64_t bound) { return static_cast<std::uint64_t>(Wide{next()} * bound >> 64); }

  void shuffle(auto&& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t counter_;
};

/// Seeds of that many bits for a kernel, none of them twice.
class Seeds {
 public:
  Seeds(Random& random, int bits) : drawn_(random.next()), bits_(bits) {}
  std::uint64_t next() { return permute(++drawn_, bits_); }

 private:
  std::uint64_t drawn_;
  int bits_;
};

}  // namespace sraudit
