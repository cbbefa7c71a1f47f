#pragma once

#include <sraudit/properties/run/prober.hpp>

/// What the ledger's measurements come to: which known behaviour accounts for them.
namespace sraudit {

/// Stretches that break a tolerance for one reason.
struct Explained {
  /// Null when no known behaviour accounts for them.
  const Behaviour* behaviour = nullptr;
  std::vector<std::size_t> stretches;
};

/// Groups stretches under as few behaviours as it can, preferring those that also account for the rest of the scope.
std::vector<Explained> explain(const CastCases& cases, std::vector<std::size_t> stretches);

/// The measurement to show for a group: in its plainest region, the largest error, on the simplest input.
std::optional<Measurement> choose_witness(const CastCases& cases, std::span<const std::size_t> stretches,
                                          std::optional<Measurement> Record::* kind, const Tolerance& tolerance);

/// "the kernel truncates", with "in the subnormal range" and the like where that is all it covers.
std::string describe(const CastCases& cases, const Explained& group);

/// Takes a group's behaviour away unless it accounts for the witness: an input, or the mean of a whole gap.
void hold_to_witness(const CastCases& cases, Explained& group, const Measurement& witness, bool whole_gap);

Cause cause_of(const Explained& group);

/// Says which stretches a finding touches.
void set_extent(const CastCases& cases, CheckId id, std::span<const std::size_t> stretches, Finding& finding);

/// The flag that declares the flush that the kernel was seen to make, if it is not declared already.
std::string flush_flag(const CastCases& cases);

/// The flags that declare a group's behaviour, if any do.
std::string accepting_flags(const CastCases& cases, const Explained& group);

/// The rule, bit count and bias of each region that has inputs to round.
std::vector<RegionReport> report_regions(const CastCases& cases);

/// The mean of a stretch's first gap under ideal SR or a rule, from the oracle.
Measurement derived_mean(const CastCases& cases, std::size_t stretch, const Behaviour& behaviour);

}  // namespace sraudit
