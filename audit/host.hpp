#pragma once

#include <functional>
#include <sraudit/properties/ledger/scorecard.hpp>
#include <sraudit/properties/run/workspace.hpp>

namespace sraudit {

/// Where a kernel runs: in this process, or in one that can die without taking the audit with it.
class Host {
 public:
  /// Work on the kernel. It publishes its result so far whenever it has more.
  using Job = std::function<void(Kernel&, Workspace&, const Publish&)>;

  struct Ending {
    /// The last that was published.
    std::optional<Part> part;
    /// How the kernel failed, completing "the kernel ...". Empty when the job ran to its end.
    std::string failure;
    /// The calls that were under way then.
    std::vector<SavedCall> calls;
    /// The failure is a hang, so each replay of it costs a timeout.
    bool hung = false;
  };

  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// Runs a job on a clean workspace. A replay of a call that hung is waited for less long. An InputError passes
  /// through.
  virtual Ending run(const Job& job, bool is_replay) = 0;
};

/// Runs a kernel in this process, where an error that it returns is the only failure that can be outlived.
class LocalHost final : public Host {
 public:
  explicit LocalHost(Kernel& kernel) : kernel_(kernel) {}

  Ending run(const Job& job, bool is_replay) override;

 private:
  Kernel& kernel_;
  Workspace workspace_;
};

}  // namespace sraudit
