#pragma once

#include <sraudit/properties/run/session.hpp>

/// What the ledger's measurements come to: which known behaviour accounts for them.
namespace sraudit {

/// Stretches that break a tolerance for one reason.
struct Explained {
  /// Null when no known behaviour accounts for them.
  const Behaviour* behaviour = nullptr;
  std::vector<std::size_t> stretches;
};

/// Groups stretches under as few behaviours as it can, preferring those that also account for the rest of the scope.
std::vector<Explained> explain(const Session& session, std::vector<std::size_t> stretches);

/// Whether a measurement breaks the tolerance. A sample does only with its whole interval.
bool breaks(const std::optional<Measurement>& measurement, const Tolerance& tolerance);

/// The measurement to show for a group: in its plainest region, the largest error, on the simplest input.
std::optional<Measurement> choose_witness(const Session& session, std::span<const std::size_t> stretches,
                                          std::optional<Measurement> Record::* kind, const Tolerance& tolerance);

/// "the kernel truncates", with "in the subnormal range" and the like where that is all it covers.
std::string describe(const Session& session, const Explained& group);

/// The flags that declare a group's behaviour, if any do.
std::string accepting_flags(const Session& session, const Explained& group);

/// The rule, bit count and bias of each region that has inputs to round.
std::vector<RegionReport> report_regions(const Session& session);

/// The mean of a stretch's first gap under ideal SR or a rule, from the oracle.
Measurement derived_mean(const Session& session, std::size_t stretch, const Behaviour& behaviour);

}  // namespace sraudit
