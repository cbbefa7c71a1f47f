#pragma once

#include <sraudit/properties/cases/cast_cases.hpp>
#include <sraudit/properties/run/independence.hpp>
#include <sraudit/properties/run/runner.hpp>

namespace sraudit {

/// The next call would pass the budget.
struct OutOfBudget {};

/// A result seen beside other threads did not come again on one.
struct NotThreadSafe {};

inline constexpr std::string_view thread_note =
    "The kernel is not thread-safe: results seen beside other threads did not come again alone. It was audited on one "
    "thread.";

/// Runs a kernel on cases, within a budget. A probe that takes only this serves every kind of kernel.
class Prober {
 public:
  /// The length of an ordinary call.
  static constexpr std::size_t call_length = std::size_t{1} << 15;
  /// Whole pages that stay in the cache. An index that wraps at a power of two does not find the same place in them.
  static constexpr std::size_t tile_length = std::size_t{31} << 12;

  Prober(Kernel& tested, Workspace& memory, CaseSet& asked, Scorecard& scores);
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;

  /// Gives one case to `count` elements of a call, from `first` on.
  void fill(const Call& call, std::size_t first, std::size_t count, Code number) const;
  /// The same for all its elements, in little memory if it is long.
  void fill(const Call& call, Code number) const;
  /// Repeats the first `period` entries of a column up to `count`, in little memory if that is `tile_length`.
  void repeat(Column column, std::size_t count, std::size_t period) const;
  /// Gives a call fresh words or a seed that was not used before.
  void randomize(Call& call);
  std::uint64_t fresh_seed() { return seeds_.next(); }
  /// Runs a call on this thread. Throws OutOfBudget.
  void run(const Call& call) { run(call, runner); }
  void run(const Call& call, Runner& on) const;

  /// The results of cases with their words, or with fresh randomness when there are none.
  std::vector<Code> evaluate(std::span<const Code> numbers, std::span<const std::uint64_t> words = {});
  /// Runs each probe with its word, and shows the results to the cases.
  std::vector<Outcome> observe(std::span<const Probe> probes, std::span<const std::uint64_t> words);

  /// A distance between elements of a call, as the kernel has it.
  std::size_t true_distance(std::size_t distance) const {
    return distance + (hidden_after == 0 ? 0 : distance / hidden_after);
  }

  /// The same for an index. With words, the pin takes each position of a block in turn, from the last.
  std::size_t true_index(std::size_t index) const {
    if (hidden_after == 0 || !signature.randomness.has_words()) return true_distance(index);
    return true_distance(index) +
           (index % hidden_after + index / hidden_after % (hidden_after + 1) >= hidden_after ? 1 : 0);
  }
  /// The same for a call's length.
  std::size_t true_length(std::size_t length) const {
    return hidden_after == 0 ? length : (length + hidden_after - 1) / hidden_after * (hidden_after + 1);
  }
  /// The length here of a call that has at most that many of the kernel's own elements.
  std::size_t fitting(std::uint64_t elements) const;
  /// The same for a probe that would like `length`, within `--longest`.
  std::size_t allowed(std::size_t length) const { return std::min(length, longest_allowed_); }

  /// Takes only those draws for independent from now on.
  void rely_on(const Independence& found);
  const Independence& independence() const { return independence_; }
  /// Whether all draws of ordinary calls are.
  bool is_independent() const { return independence_.holds_within(call_length) && independence_.holds_between_calls(); }
  /// How many independent draws the kernel has in all, if calls share them.
  std::optional<std::uint64_t> population() const;
  /// Whether they are enough to bound a bias.
  bool can_bound() const { return population().value_or(1024) >= 1024; }
  /// The length of the calls in which probabilities are sampled.
  std::size_t sampling_length() const;

  std::uint64_t evaluations() const { return workspace.evaluations(); }
  std::uint64_t remaining() const { return budget - evaluations(); }
  /// A size that suits the standard effort, scaled to this audit's budget.
  std::uint64_t scaled(std::uint64_t standard, std::uint64_t least = 1) const;
  /// The same for a number of short calls, each of which costs the whole of a fixed shape.
  std::uint64_t calls(std::uint64_t wanted, std::uint64_t least = 1) const;

  Kernel& kernel;
  Workspace& workspace;
  CaseSet& cases;
  Scorecard& card;
  const Signature& signature = cases.signature;
  const Options& options = cases.options;
  /// The elements of the one shape that every call has, or 0.
  const std::size_t fixed;
  std::uint64_t budget;
  const int threads;

  Runner runner;
  Random random;
  /// The draws that the search for reuse made on one input, which count toward the test of a small bias too.
  struct Pool {
    Probe probe;
    std::uint64_t draws = 0;
    std::uint64_t ups = 0;
  };
  std::optional<Pool> pool;
  /// The period that is declared or was found, in the kernel's own elements. Otherwise 0.
  std::uint64_t known_period = 0;
  /// The kernel's own calls have one more element after each so many, as a block has its pin. Otherwise 0.
  std::size_t hidden_after = 0;
  /// Some results were seen beside other threads: here, on another rank, or before a checkpoint.
  bool threaded = false;

 private:
  Seeds seeds_;
  std::size_t longest_allowed_;
  Independence independence_;
};

/// A cast's cases with their prober, for the probes that only casts have.
class CastSession : public CastCases, public Prober {
 public:
  CastSession(Kernel& tested, Workspace& memory, Options chosen, std::set<Area> left_out = {})
      : CastCases(tested.signature(), std::move(chosen), std::move(left_out)),
        Prober(tested, memory, *this, CastCases::card) {}

  using CastCases::card, CastCases::options, CastCases::signature;
};

}  // namespace sraudit
