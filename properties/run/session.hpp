#pragma once

#include <functional>
#include <memory>
#include <set>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/layout.hpp>
#include <sraudit/properties/ledger/ledger.hpp>
#include <sraudit/properties/result.hpp>
#include <sraudit/properties/run/runner.hpp>
#include <sraudit/stats/budget.hpp>

namespace sraudit {

/// The next call would pass the budget.
struct OutOfBudget {};

/// A result seen beside other threads did not come again on one.
struct NotThreadSafe {};

inline constexpr std::string_view thread_note =
    "The kernel is not thread-safe: results seen beside other threads did not come again alone. It was audited on one "
    "thread.";

/// The audit's own randomness. It is the same on every machine.
class Random {
 public:
  explicit Random(std::uint64_t seed) : counter_(mix(seed + 1)) {}

  std::uint64_t next() { return mix(++counter_); }
  std::uint64_t below(std::uint64_t bound) { return static_cast<std::uint64_t>(Wide{next()} * bound >> 64); }

 private:
  std::uint64_t counter_;
};

/// How far a check has got.
struct Status {
  /// Set once its planned probes have run.
  std::optional<Evidence> covered;
  bool applicable = true;
  /// Why it has no verdict although its probes ran.
  std::string unresolved;
  /// It fails for the cause that another check's finding names.
  bool fails_with_another = false;
  std::string summary;
  std::vector<Finding> findings;

  bool failed() const { return fails_with_another || !findings.empty(); }
};

/// Which draws may be pooled, after `lanes` and `streams` have had their say.
struct Independence {
  bool lanes = true;
  bool calls = true;
  /// A position that is as fair as most, in a call of two vectors.
  std::size_t fair_lane = Runner::vector_length / 2;
  /// Each input has one draw, wherever it stands, so that no input has a probability.
  bool is_keyed_by_input = false;

  bool is_full() const { return lanes && calls; }
};

/// A rule that was named from draws, not from counts.
struct Naming {
  /// The catalogue's behaviours that explain the draws equally well, in its order.
  std::vector<std::uint16_t> behaviours;
  std::uint64_t evaluations = 0;
};

/// One run of an audit: the kernel, the plan's shared state, and everything seen so far.
class Session {
 public:
  /// The result that a call holds before the kernel writes to it.
  static constexpr Code poison = 0x5a5a5a5a5a5a5a5a;
  /// The length of an ordinary call.
  static constexpr std::size_t call_length = std::size_t{1} << 15;

  /// Inputs in the areas that are left out are never run.
  Session(Kernel& tested, Workspace& memory, Options chosen, std::set<Area> left_out);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Rebuilds the plan for the flush that the kernel turned out to have.
  void adopt(Flush flush);

  /// Gives a call fresh words or a seed that was not used before.
  void randomize(Call& call);
  std::uint64_t fresh_seed();
  /// Runs a call on this thread. Throws OutOfBudget.
  void run(const Call& call) { run(call, runner); }
  void run(const Call& call, Runner& on) const;
  /// The results of inputs with their words, or with fresh randomness when there are none.
  std::vector<Code> evaluate(std::span<const Code> x, std::span<const std::uint64_t> words = {});
  /// Enters a result in the ledger, and compares it with the declared layout.
  Outcome see(const Probe& probe, const Source& source, Code y);
  /// Runs each probe with its word, and enters the results in the ledger.
  std::vector<Outcome> observe(std::span<const Probe> probes, std::span<const std::uint64_t> words);

  std::uint64_t evaluations() const { return workspace.evaluations(); }
  std::uint64_t remaining() const { return budget - evaluations(); }
  /// A size that suits the standard effort, scaled to this audit's budget.
  std::uint64_t scaled(std::uint64_t standard, std::uint64_t least = 1) const;

  Status& status(CheckId id) { return statuses_.at(static_cast<std::size_t>(id)); }
  const Status& status(CheckId id) const { return statuses_.at(static_cast<std::size_t>(id)); }
  void cover(std::initializer_list<CheckId> ids, Evidence evidence);

  /// The stretches of the scope that have inputs to round, in one region or in all.
  std::vector<std::size_t> inexact(std::optional<Region> region = {}) const;
  /// The layout that the contract declares for inputs of that sign, if it does.
  const Layout* declared_layout(bool negative) const;

  Kernel& kernel;
  Workspace& workspace;
  const Signature& signature;
  const Options options;
  const std::set<Area> avoided;
  const std::uint64_t budget;
  const int threads;
  const Reference reference;
  const std::vector<Behaviour> behaviours;

  Cast cast;
  Ledger ledger;
  /// The stretches under audit, and the plainest one with inputs to round, which need not be among them.
  std::vector<std::size_t> scope;
  std::optional<std::size_t> home;
  Runner runner;
  Random random;
  stats::FalseAlarmBudget alarms;

  /// The flush that the kernel was seen to make, and the one that it is judged by.
  Flush seen_flush = Flush::none;
  Flush judged_flush = Flush::none;
  /// For each stretch, the layout under which its words can be counted without running them all.
  std::vector<std::shared_ptr<const Layout>> layouts;
  /// Some results were seen beside other threads: here, on another rank, or before a checkpoint.
  bool threaded = false;
  /// An interruption left some of a pass undone.
  bool cut_short = false;
  Independence independence;
  std::optional<Naming> naming;
  /// The normal range as sampled, where it could not be counted.
  Bias sampled_bias;
  /// For some inputs, how often they give a stray result, in words.
  std::map<Code, std::string> stray_rates;
  std::vector<RuledOut> ruled_out;
  std::string coverage;
  /// Why the checks that are not covered yet have no verdict.
  std::string stopped = "the kernel failed before its probes had run";
  std::vector<std::string> notes;
  std::vector<std::string> matches;
  std::vector<Fact> facts;
  std::vector<Figure> figures;

 private:
  std::array<Status, static_cast<std::size_t>(CheckId::accumulation) + 1> statuses_;
  std::vector<Layout> declared_layouts_;
  std::uint64_t seeds_drawn_;
};

}  // namespace sraudit
