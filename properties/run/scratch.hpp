#pragma once

#include <sraudit/adapters/call.hpp>
#include <vector>

namespace sraudit {

/// Owns a column that starts on a cache line.
class Scratch {
 public:
  Scratch(int width, std::size_t size) : width_(width), lines_(size * width / sizeof(Line) + 1) {}

  Column column() { return {lines_.front().bytes.data(), width_}; }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  int width_;
  std::vector<Line> lines_;
};

}  // namespace sraudit
