#pragma once

#include <sys/types.h>
#include <functional>
#include <memory>

namespace sraudit {

/// Runs a function in a process that, with all that it starts, outlives neither this object nor this process.
///
/// A process of its own, the keeper, stands between the two. It adopts every orphan, whatever session that has made for
/// itself, and it leaves the process group, so that a SIGKILL to the group spares it. The function stays in the group,
/// and so keeps the terminal.
class Keeper {
 public:
  struct Death {
    /// As waitpid gives it.
    int status = 0;
    double processor_seconds = 0;
  };

  /// `run` begins with every signal blocked, and must not return. Throws std::system_error.
  explicit Keeper(const std::function<void()>& run);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { stop(); }

  /// Whether the function's process and all that it started are gone. It does not wait.
  bool has_ended();
  /// Kills them, and waits until they are gone.
  void stop();
  /// Once they are gone. Throws if the function never began, or the keeper was killed.
  Death death() const;

 private:
  struct Report;
  static void release(Report* report);
  [[noreturn]] static void keep(pid_t parent, const std::function<void()>& run, Report& report);

  std::unique_ptr<Report, void (*)(Report*)> report_{nullptr, release};
  /// 0 once it is gone.
  pid_t process_ = 0;
};

}  // namespace sraudit
