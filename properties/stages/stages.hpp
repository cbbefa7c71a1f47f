#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// The order of an audit's probes. Each kind of kernel fills in the steps that are its own.
class Stages {
 public:
  /// `publish` is called before the first call, after each stage, and last of all.
  Stages(Prober& prober, std::function<void()> publish) : prober_(prober), publish_(std::move(publish)) {}
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;
  virtual ~Stages() = default;

  /// Until all are done, or the budget is. Throws InputError when the effort asks for more than the budget holds.
  void run();

 protected:
  void publish();

 private:
  /// Learns how the kernel reads its contract, and settles the cases.
  virtual void prepare() = 0;
  /// Takes back all that was seen, as results cannot be matched to their cases.
  virtual void forget() {}
  /// A first look at results, before the dependence of draws is tested.
  virtual void explore() = 0;
  /// Counts or samples probabilities, and covers the checks that go by case.
  virtual void measure() = 0;
  virtual void accumulate() = 0;
  virtual void illustrate() {}
  /// In place of all those, after the one case and word of `--word` were run.
  virtual void judge_word() {}

  void run_probes();
  void exclude_checks();

  Prober& prober_;
  std::function<void()> publish_;
};

}  // namespace sraudit
