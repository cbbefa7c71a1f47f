#pragma once

#include <poll.h>
#include <array>

namespace sraudit {

/// The pipe that a kernel prints to. What comes is shown on standard error, so it cannot end up in a report on standard
/// output, and the kernel never meets a stream that is broken.
class KernelOutput {
 public:
  /// Throws std::system_error.
  KernelOutput();
  KernelOutput(const KernelOutput&) = delete;
  KernelOutput& operator=(const KernelOutput&) = delete;
  /// Shows what is left.
  ~KernelOutput();

  int writing_end() const { return ends_[1]; }
  /// Shows what has come so far.
  void pass_on() const;
  pollfd events() const { return {ends_[0], POLLIN, 0}; }

 private:
  std::array<int, 2> ends_{};
};

}  // namespace sraudit
