#pragma once

#include <chrono>
#include <optional>
#include <sraudit/properties/run/workspace.hpp>

namespace sraudit {

/// Follows a child's calls through the shared workspace: notices one that hangs, and shows progress on a terminal.
class Watch {
 public:
  /// The kernel's speed is measured as the job goes, unless it is given.
  Watch(const Workspace& workspace, double timeout, std::optional<double> seconds_per_evaluation);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// To be called several times a second. A child that waits for other ranks may do so for any time.
  bool has_hung(bool waits);
  double seconds_per_evaluation() const { return seconds_per_evaluation_; }

 private:
  struct Seen {
    std::uint64_t ticks = 0;
    double since = 0;
  };

  void show_progress();

  const Workspace& workspace_;
  double timeout_;
  bool measures_;
  double seconds_per_evaluation_;
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
  double elapsed_ = 0;
  double last_change_ = 0;
  double last_shown_ = 0;
  std::size_t width_shown_ = 0;
  /// The plan under way, and when and at how many evaluations it was first seen.
  std::uint64_t planned_ = 0;
  double planned_at_ = 0;
  std::uint64_t done_before_ = 0;
  std::array<Seen, Workspace::most_threads> seen_{};
};

}  // namespace sraudit
