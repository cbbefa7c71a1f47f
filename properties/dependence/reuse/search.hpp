#pragma once

#include <sraudit/properties/dependence/reuse/run_index.hpp>
#include <sraudit/properties/dependence/reuse/striped_call.hpp>

namespace sraudit {

/// Makes a schedule's calls, files their outcomes in one index, and confirms its leads on fresh calls.
class ReuseSearch {
 public:
  ReuseSearch(Prober& prober, Striper& striper, const Schedule& schedule);

  std::span<const StripedCall> calls() const { return calls_; }

  /// A stream that comes round again and again.
  struct Period {
    std::uint64_t elements = 0;
    /// Other calls go round it too.
    bool spans_calls = false;
    Finding finding;
  };
  std::optional<Period> find_period();

  struct Reuse {
    Finding finding;
    /// Ordinary calls have it too.
    bool is_ordinary = false;
    /// Within a call: the distance at which most of it repeats, or 0.
    std::uint64_t distance = 0;
    std::optional<Probe> input;
  };
  /// These leave out what a period of that many elements explains, unless it is 0.
  std::optional<Reuse> find_within_calls(std::uint64_t period);
  std::optional<Reuse> find_between_calls(std::uint64_t period);
  /// Calls that meet at random places, far more often than those of a generator with that many states. With `states`
  /// below 2^32, those that meet as often are returned without a finding.
  std::optional<Reuse> find_small_state(std::uint64_t states);

  /// The share of the runs that come in another call too.
  double share_of_overlaps() const;

 private:
  using Lead = RunIndex::Lead;
  using Entry = Schedule::Entry;

  /// A lead as fresh calls bore it out.
  struct Copy {
    Entry earlier;
    Entry later;
    Lead lead;
    std::array<Probe, 2> inputs;
    stats::PairCounts counts{};
  };

  std::uint64_t file(RunIndex& index, std::uint32_t number, const StripedCall& call) const;
  /// How far apart a lead's places are in one stream, if they are in one.
  std::optional<std::uint64_t> distance_of(const Lead& lead) const;
  bool is_explained(const Lead& lead, std::uint64_t period) const;
  bool is_affordable(const Lead& lead, CheckId id);
  /// The stripe and the outcome of one of the kernel's own elements. It has no stripe if it has no outcome to compare.
  std::pair<const StripedCall::Stripe*, bool> element(const StripedCall& call, std::uint64_t index) const;
  bool agree(const StripedCall& earlier, std::uint64_t one, const StripedCall& later, std::uint64_t other) const;
  std::optional<Copy> compare(Lead lead, const StripedCall& earlier, const StripedCall& later, double level) const;
  std::optional<Copy> confirm_within(const Lead& lead);
  std::optional<Reuse> confirm_between(const Lead& lead, std::uint64_t period);
  std::optional<Period> period_within_call();
  std::optional<Period> period_between_calls();
  std::vector<Lead> promising_between(std::uint64_t period) const;
  Finding finding_of(const Copy& copy, Cause cause, std::string message) const;

  Prober& prober_;
  Striper& striper_;
  const Randomness& randomness_;
  std::vector<StripedCall> calls_;
  /// For each call, the elements of those before it.
  std::vector<std::uint64_t> starts_;
  std::uint64_t runs_ = 0;
  RunIndex index_;
};

}  // namespace sraudit
