#pragma once

#include <sraudit/adapters/open.hpp>
#include <sraudit/audit/host.hpp>
#include <sraudit/sharing/identity.hpp>
#include <sraudit/supervisor/launch.hpp>

namespace sraudit {

class Ranks;

/// With whom an audit shares its work: an earlier run, or other ranks.
struct Sharing {
  std::string checkpoint;
  Ranks* ranks = nullptr;
  /// The options that they must have in common.
  Identity options;
};

/// Thrown on the other ranks when rank 0 has left. It has said why.
struct Dismissed {};

/// Runs each job in a new child process, which loads the kernel itself. This process never does, so it outlives a
/// kernel that crashes, hangs or exits. It shows progress when standard error is a terminal.
///
/// On several ranks each must be given the same jobs. All get the same ending for each: that of the first rank on which
/// the kernel fails, or else that of rank 0. A replay runs only where the kernel failed.
class ChildHost final : public Host {
 public:
  /// A call hangs when it takes `timeout` seconds longer than the kernel's speed so far accounts for.
  ChildHost(KernelRequest request, Launch::Opener open, double timeout, Sharing sharing = {});
  ~ChildHost() override;

  Ending run(const Job& job, bool is_replay) override;

  /// On rank 0: how much was covered, if an interruption kept a job from doing all its work.
  std::optional<std::string> shortfall() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sraudit
