#pragma once

#include <sraudit/properties/arithmetic/trials.hpp>
#include <sraudit/properties/calls/guarded_call.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {

/// An operation seen as a cast, so that the probes of a cast serve it too: `batch`, `lanes`, `streams`, the
/// search for a layout, counting and sampling.
///
/// Each input of the view stands for a trial, and goes down, up or astray as that trial does. In most binades it
/// stands for the trial of nearest position among one kind of results, and in the others for the trial of that number.
/// Positions are only near, so no verdict may rest on them.
class OperationView final : public Kernel {
 public:
  /// Calls are made in `real`, a session of the operation's own kernel. Stray results are entered in the trials.
  OperationView(Session& real, const Operation& operation, Trials& trials);

  void run(const Call& call) override;
  bool is_interpreted() const override { return real_.kernel.is_interpreted(); }

  /// The session that audits the view.
  Session& session() { return *session_; }

  Probe probe(std::size_t trial) const;
  /// Draws on one trial, and on trials taken at random from the even gap. Each allows what the contract does.
  Cell cell(std::size_t trial, std::uint64_t wanted) const;
  Cell even_gap_cell(std::uint64_t wanted) const;

  /// Runs probes of `batch`: between canaries, and without entering strays that may be due to the call.
  void guarded(const std::function<void()>& probes);

  /// Copies what was found of `batch`, `lanes` and `streams` to the real session, in the operation's own terms.
  void report();

 private:
  /// Trials by position, one for each.
  struct Pool {
    std::vector<std::uint32_t> positions;
    std::vector<std::uint32_t> trials;
  };

  /// What a call needs of a trial. These are kept apart from the rest, so that they stay in the cache.
  struct Codes {
    Operands operands;
    Code down;
    Code up;
  };

  /// Consecutive elements of a call that have one input.
  struct Run {
    std::uint32_t trial;
    std::uint32_t size;
  };

  struct Lookup {
    std::uint32_t x = ~std::uint32_t{0};
    std::uint32_t trial = 0;
  };

  void fill_pools();
  std::uint32_t trial_of(std::uint32_t x) const;
  void find_runs(const Call& call);
  /// The operation's own call for the runs.
  Call real_call(const Call& call) const;
  /// Returns false when results were left unwritten.
  bool run_guarded(const Call& real);
  /// Writes the outcomes of the real results.
  template <class T>
  void answer(const Call& call, Column results);
  /// Mends the outcomes of a run that holds other codes than its trial's two.
  void answer_unusual(const Call& call, Column y, std::size_t first, Run run);
  Finding translated(Finding finding) const;

  Session& real_;
  const Operation& operation_;
  Trials& trials_;
  /// By binade and sign.
  std::vector<std::array<Pool, 2>> pools_;
  Guard guard_;
  bool is_guarded_ = false;
  std::vector<Codes> codes_;
  /// Recent answers of `trial_of`, by a hash of the input.
  std::vector<Lookup> lookups_;
  /// The runs of the current call, and in guarded calls each trial's last stray result.
  std::vector<Run> runs_;
  std::map<std::uint32_t, Code> guarded_strays_;
  Workspace workspace_;
  std::optional<Session> session_;
};

}  // namespace sraudit
