#pragma once

#include <sraudit/properties/calls/guard.hpp>
#include <sraudit/properties/run/lengths.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// The probes of the `batch` check: inputs from every stretch, each with its own word, in many arrangements.
class Arrangements {
 public:
  explicit Arrangements(Prober& prober);

  /// Whole aligned vectors in three orders, which is the kind of call that other checks make. Returns false when
  /// results are missing or disturb each other, so that no other check could trust them.
  bool run_plain();
  /// Short, long, unaligned and empty calls.
  void run_others();
  /// With words: calls of every size class, up to the longest.
  void run_long();

 private:
  /// What a result must not depend on: the cause, and the words for it.
  using Reason = std::pair<Cause, std::string_view>;

  struct Arrangement {
    std::vector<Code> numbers;
    std::vector<std::uint64_t> words;
    std::uint64_t seed = 0;
    /// How many elements past an aligned start its arrays lie.
    std::size_t shift = 0;

    Arrangement slice(std::size_t first, std::size_t count) const;
  };

  /// Runs `length` of the inputs, from `first` on and around again. Returns whether all was well.
  bool run(std::size_t first, std::size_t length, std::size_t shift, const Reason& reason);
  /// The probe at a place of a long call's tile. They repeat at an odd distance, for the same reason as the tile.
  std::size_t in_tile(std::size_t place) const { return place % (probes_.size() - 1); }
  /// Returns whether a call that repeats `tile` gives `due` again and again.
  bool run_tiled(SizedCall sized, const Arrangement& tile, std::span<const Code> due);
  Guard::Faults watch(const Arrangement& call, std::vector<Code>& y);
  /// The call's results, between canaries. Empty when some were not written.
  std::optional<std::vector<Code>> results_of(const Arrangement& call);
  void report(const MemoryFault& fault, Arrangement call, std::size_t where);
  /// Has the findings from that one on name a multiple that none of the faulty lengths is.
  void offer_multiple(std::size_t first_finding);
  /// The flag for the operands that must be alike throughout a call for a wrong result to come right. Empty if none do.
  std::string offer_scalar(const Arrangement& call, const Stray& seen);
  std::uint64_t fresh_seed();
  /// Without words: whether a stray result keeps coming in this call, and never in a long one of just that input.
  bool is_due_to_the_call(const Arrangement& call, const Stray& seen);
  void blame(const Stray& seen, const std::string& expected, const Reason& reason);

  Prober& prober_;
  Guard guard_;
  bool has_words_;
  std::vector<Probe> probes_;
  std::vector<std::uint64_t> words_;
  /// With words: each probe's result in the first call.
  std::vector<Code> baseline_;
  std::vector<std::uint32_t> order_;
  std::set<std::pair<Region, bool>> examined_;
  std::set<MemoryFault::Kind> reported_;
  std::set<std::size_t> faulty_lengths_;
  bool blamed_ = false;
};

/// Whether two results of one input are the same, as far as the contract cares.
bool are_alike(const CaseSet& cases, const Probe& probe, Code one, Code other);

/// Runs results that were seen in bulk again on this thread, enters them in the ledger, and returns those that came
/// again. One that does not throws NotThreadSafe if there were other threads, and otherwise fails `batch`.
std::vector<Stray> reproduce(Prober& prober, std::span<const Stray> seen);

}  // namespace sraudit
