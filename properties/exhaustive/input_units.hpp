#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// The same inputs of a stretch and of its mirror, as far as each has them.
struct InputRange {
  std::size_t stretch = 0;
  std::uint64_t first = 0;
  std::uint64_t size = 0;
};

/// The inputs of a session's scope, cut into numbered units. Its own size does not grow with their number.
class InputUnits {
 public:
  /// Long stretches are cut at multiples of `length`, a power of two. With `packs`, short ones share a unit.
  InputUnits(const CastSession& session, std::uint64_t length, bool packs);

  std::uint64_t size() const { return size_; }
  std::uint64_t length() const { return length_; }
  std::vector<InputRange> operator[](std::uint64_t unit) const;

 private:
  std::uint64_t length_;
  std::uint64_t size_ = 0;
  /// Whole stretches, under the number of their first unit: a long one, or several short ones.
  std::map<std::uint64_t, std::vector<InputRange>> starts_;
};

}  // namespace sraudit
