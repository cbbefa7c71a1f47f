#pragma once

#include <sraudit/adapters/mix.hpp>

namespace sraudit {

/// A hash of a series of integers. It depends on their values alone, not on their types or on the compiler.
class Digest {
 public:
  template <class... Integers>
  void add(Integers... values) {
    (add_one(static_cast<Wide>(values)), ...);
  }

  std::uint64_t value() const { return value_; }

 private:
  void add_one(Wide value) {
    value_ = mix(mix(value_ + static_cast<std::uint64_t>(value) + 1) + static_cast<std::uint64_t>(value >> 64));
  }

  std::uint64_t value_ = 0;
};

}  // namespace sraudit
