#pragma once

#include <sraudit/adapters/call.hpp>

namespace sraudit {

/// The memory of one array of a long call. Touching fresh pages takes longer than most kernels do, so it touches few.
class LongArray {
 public:
  LongArray() = default;
  LongArray(const LongArray&) = delete;
  LongArray& operator=(const LongArray&) = delete;
  ~LongArray() { release(); }

  /// Returns its start. What it held may be lost. Throws std::system_error.
  std::byte* reserve(std::size_t bytes);
  void release();

  /// Repeats the first `period` elements up to `count`, by mapping the same pages again and again. Returns false if the
  /// column does not lie here, or the system does not allow that.
  bool repeat(Column column, std::size_t count, std::size_t period);

 private:
  std::byte* pages_ = nullptr;
  std::size_t bytes_ = 0;
  bool has_repeats_ = false;
};

}  // namespace sraudit
