#pragma once

#include <sraudit/properties/exhaustive/digest.hpp>
#include <sraudit/properties/exhaustive/pass_book.hpp>
#include <sraudit/properties/run/prober.hpp>

/// A pass is long work in numbered units, which may be run in any order, by any thread, rank or later run.
namespace sraudit {

/// One thread's arrays and findings. It gets its units in rising order.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  /// Returns the number of cases that it ran.
  virtual std::uint64_t run(Runner& runner, std::uint64_t unit) = 0;
  /// What it has seen since it was last asked.
  virtual Observations take() = 0;
};

struct Pass {
  std::string_view name;
  std::uint64_t units = 0;
  /// The cases of all units, and the evaluations that they make at most.
  Wide cases = 0;
  Wide cost = 0;
  std::function<std::unique_ptr<Worker>()> make_worker;
  /// Adds all that decides which cases a unit holds and what is kept of them, beyond the session's judgement.
  std::function<void(Digest&)> describe;
  int most_threads = Workspace::most_threads;
};

/// Runs every unit once, and proves it by their numbers and their cases. If the audit is interrupted it returns what
/// was seen so far, and marks the session as cut short. Throws OutOfBudget.
Observations run_pass(CastSession& session, const Pass& pass);

/// Which of a pass's threads this is. The one that runs the audit is 0.
int thread_of_pass();

/// Keeps the books of this process's passes somewhere else. Without one, each pass keeps its own.
class Coordinator {
 public:
  /// With `compares`, work from another run or rank will be mixed with this one's, so plans need digests.
  explicit Coordinator(bool compares) : compares_(compares) {}
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  virtual ~Coordinator() = default;

  /// Is never called by two threads at once.
  virtual Grant answer(const Claim& claim) = 0;

  bool compares() const { return compares_; }
  /// The number of a pass that begins, among those of its name: every run of one job makes them in the same order.
  int begin_pass(std::string_view name) { return passes_[std::string(name)]++; }

  /// It serves a whole process, because an audit may run others inside it, on workspaces of their own.
  static inline Coordinator* of_process = nullptr;

 private:
  bool compares_;
  std::map<std::string, int> passes_;
};

}  // namespace sraudit
