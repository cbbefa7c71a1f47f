#pragma once

#include <sraudit/adapters/open.hpp>
#include <sraudit/properties/host.hpp>

namespace sraudit::cli {

/// Runs each job in a new child process, which loads the kernel itself. This process never does, so it outlives a
/// kernel that crashes, hangs or exits. It shows progress when standard error is a terminal.
class ChildHost final : public Host {
 public:
  /// A call hangs when it takes `timeout` seconds longer than the kernel's speed so far accounts for.
  ChildHost(KernelRequest request, KernelOpener open, double timeout)
      : request_(std::move(request)), open_(open), timeout_(timeout) {}

  Ending run(const Job& job, bool is_replay) override;

 private:
  [[noreturn]] void run_child(const Job& job, int pipe);

  KernelRequest request_;
  KernelOpener open_;
  double timeout_;
  double seconds_per_evaluation_ = 0;
  Workspace workspace_;
};

}  // namespace sraudit::cli
