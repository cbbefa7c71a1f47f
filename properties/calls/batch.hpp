#pragma once

#include <sraudit/properties/calls/guarded_call.hpp>

namespace sraudit {

/// The probes of the `batch` check: inputs from every stretch, each with its own word, in many arrangements.
class Arrangements {
 public:
  explicit Arrangements(Session& session);

  /// Whole aligned vectors in three orders, which is the kind of call that other checks make. Returns false when
  /// results are missing or disturb each other, so that no other check could trust them.
  bool run_plain();
  /// Short, long, unaligned and empty calls.
  void run_others();

 private:
  /// Runs `length` of the inputs, from `first` on and around again. Returns whether all was well.
  bool run(std::size_t first, std::size_t length, std::size_t shift, std::string_view cause);
  std::uint64_t fresh_seed();
  /// Without words: whether a stray result keeps coming in this call, and never in a long one of just that input.
  bool is_due_to_the_call(const SavedCall& call, const Stray& seen);
  void blame(const Stray& seen, const std::string& expected, std::string_view cause);

  Session& session_;
  Guard guard_;
  bool has_words_;
  std::vector<Probe> probes_;
  std::vector<std::uint64_t> words_;
  /// With words: each probe's result in the first call.
  std::vector<Code> baseline_;
  std::vector<std::uint32_t> order_;
  std::set<std::pair<Region, bool>> examined_;
  bool blamed_ = false;
};

/// Begins the finding of a result that changed with the arrangement.
inline constexpr std::string_view depends_on = "the result of an element depends on";

/// Whether two results of one input are the same, as far as the contract cares.
bool are_alike(const Session& session, const Probe& probe, Code one, Code other);

/// Fails `batch` for an input and word that gave another result too.
void blame_unrepeatable(Session& session, const Stray& seen, Code other);

/// Runs results that were seen in bulk again on this thread, enters them in the ledger, and returns those that came
/// again. One that does not throws NotThreadSafe if there were other threads, and otherwise fails `batch`.
std::vector<Stray> reproduce(Session& session, std::span<const Stray> seen);

}  // namespace sraudit
