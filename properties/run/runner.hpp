#pragma once

#include <sraudit/properties/run/workspace.hpp>

namespace sraudit {

/// Makes one thread's calls, and keeps the workspace's record of them.
class Runner {
 public:
  /// Calls are padded to a multiple of this, so that only the `batch` check meets a kernel's code for leftovers.
  static constexpr std::size_t vector_length = 64;
  static constexpr std::size_t padded(std::size_t size) {
    return (size + vector_length - 1) / vector_length * vector_length;
  }

  /// Once the workspace's halt reaches `heeded`, every call throws OutOfBudget.
  Runner(Kernel& kernel, Workspace& workspace, int thread, Workspace::Halt heeded = Workspace::Halt::all);

  /// A call on this thread's arrays, `shift` elements past their aligned start. Its contents are what was left there.
  Call prepare(std::size_t size, std::size_t shift = 0) const {
    return (size <= room_ ? blank_ : long_blank(shift + size)).slice(shift, size);
  }
  /// A call that holds the first `size` elements of a saved one.
  Call restore(const SavedCall& saved, std::size_t size) const;

  void run(const Call& call);

  /// Strikes from the record a call that threw, when that is no failure.
  void forget_call() { thread_state_->ticks += thread_state_->ticks % 2; }

  /// From now on, undo what the kernel writes to its inputs.
  void protect_inputs() { protects_inputs_ = true; }
  bool protects_inputs() const { return protects_inputs_; }

 private:
  Call long_blank(std::size_t size) const;

  Kernel* kernel_;
  Workspace* workspace_;
  int thread_;
  std::size_t room_;
  Workspace::ThreadState* thread_state_;
  const std::atomic<Workspace::Halt>* halt_;
  Workspace::Halt heeded_;
  Call blank_;
  bool protects_inputs_ = false;
  std::vector<std::byte> inputs_;
  std::vector<std::byte> words_;
};

}  // namespace sraudit
