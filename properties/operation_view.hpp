#pragma once

#include <sraudit/properties/guarded_call.hpp>
#include <sraudit/properties/sampler.hpp>
#include <sraudit/properties/trials.hpp>

namespace sraudit {

/// An operation in the guise of a cast, so that the probes of a cast serve it too: `batch`, `lanes`, `streams`, the
/// search for a layout, counting and sampling.
///
/// Each input of the guise stands for a trial, and goes down, up or astray as that trial does. In most binades it
/// stands for the trial of nearest position among one kind of results, and in the others for the trial of that number.
/// Positions are only near, so no verdict may rest on them.
class OperationView final : public Kernel {
 public:
  /// Calls are made in `real`, a session of the operation's own kernel. Stray results are entered in the trials.
  OperationView(Session& real, const Operation& operation, Trials& trials);

  void run(const Call& call) override;
  bool is_interpreted() const override { return real_.kernel.is_interpreted(); }

  /// The session that audits the guise.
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

  void fill_pools();
  std::uint32_t trial_of(std::uint32_t x) const;
  /// Makes the real call. Returns false when it left results unwritten.
  bool run_real(const Call& call, std::vector<Code>& y);
  Finding translated(Finding finding) const;

  Session& real_;
  const Operation& operation_;
  Trials& trials_;
  /// By binade and sign.
  std::vector<std::array<Pool, 2>> pools_;
  Guard guard_;
  bool is_guarded_ = false;
  /// The current call's trials and real results, and in guarded calls each trial's last stray result.
  std::vector<std::uint32_t> chosen_;
  std::vector<Code> results_;
  std::map<std::uint32_t, Code> guarded_strays_;
  Workspace workspace_;
  std::optional<Session> session_;
};

/// The witness of a trial, with the word or the seed and place that gave a result.
Witness witness_of(const Signature& signature, const Operands& operands, std::optional<Source> source = {});

}  // namespace sraudit
