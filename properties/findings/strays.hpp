#pragma once

#include <sraudit/properties/findings/stray_causes.hpp>

/// Results that are wrong whatever the draw: what the `neighbors`, `exact-values`, `overflow` and `specials` checks
/// share.
namespace sraudit {

inline constexpr std::initializer_list<CheckId> stray_checks{CheckId::neighbors, CheckId::exact_values,
                                                             CheckId::overflow, CheckId::specials};

/// The check that a stray result of that input fails.
CheckId check_of_stray(const Stretch& in, Position at);

/// Stray results that look to have one cause.
struct StrayGroup {
  StrayCause cause;
  Stray simplest;
  std::vector<std::size_t> stretches;

  void add(const Cast& cast, const Stray& stray);
};

std::vector<StrayGroup> stray_groups(const Session& session, CheckId id);

/// `should_give` completes "x should give ...".
Finding stray_finding(const Session& session, const StrayGroup& group, const std::string& should_give);

/// One of those checks, with a finding for each cause that no earlier one names. The summary is for when it holds.
Check judge_strays(const Session& session, CheckId id, const std::function<Finding(const StrayGroup&)>& finding_of,
                   std::string summary = {});

/// Looks for simpler inputs and words than those that the stray results were first seen on.
void shrink_strays(Session& session);

/// Finds how often the witness of each cause gives a stray result.
void measure_stray_rates(Session& session);

/// "infinity", "NaN or the largest value": the results seen in those regions.
std::string results_seen(const Session& session, std::initializer_list<Region> regions);

}  // namespace sraudit
