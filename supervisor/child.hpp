#pragma once

#include <sraudit/adapters/open.hpp>
#include <sraudit/audit/host.hpp>
#include <sraudit/sharing/channel.hpp>
#include <sraudit/sharing/messages.hpp>
#include <sraudit/supervisor/keeper.hpp>
#include <sraudit/supervisor/kernel_output.hpp>
#include <sraudit/supervisor/launch.hpp>
#include <sraudit/supervisor/watch.hpp>

namespace sraudit {

/// A process that loads the kernel and runs one job, as its parent sees it. Neither it nor anything that
/// it starts outlives this object.
class Child {
 public:
  struct Task {
    const KernelRequest& request;
    Launch::Opener open;
    const Host::Job& job;
    Workspace& workspace;
    /// The options of the audit, where its work will be mixed with that of another run or rank.
    std::optional<Identity> options;
    /// In seconds, as the user gave it.
    double timeout;
    /// The kernel's speed, for a replay.
    std::optional<double> seconds_per_evaluation;
  };

  explicit Child(const Task& task) : Child(task, Channel::socket_pair()) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// To be called several times a second. Gives what the child has for the hub, and last of all its Ended.
  std::optional<Message::Body> next();
  void answer(const Message::Body& body);
  /// Waits a short while for the child, or for these other events.
  void await(pollfd other) const;

  /// The last result that it published.
  const std::optional<Part>& published() const { return part_; }
  double seconds_per_evaluation() const { return watch_.seconds_per_evaluation(); }

 private:
  Child(const Task& task, std::array<int, 2> ends);
  Ended conclude();

  Task task_;
  Channel channel_;
  Watch watch_;
  KernelOutput output_;
  bool hung_ = false;
  bool loaded_ = false;
  bool awaits_answer_ = false;
  bool concluded_ = false;
  std::optional<Part> part_;
  std::optional<Ended> last_words_;
  /// It comes last, as the child is forked from a whole object, and is gone before its output is closed.
  Keeper keeper_;
};

}  // namespace sraudit
