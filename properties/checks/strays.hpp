#pragma once

#include <sraudit/properties/checks/stray_causes.hpp>

/// Results that are wrong whatever the draw: what the `neighbors`, `exact-values`, `overflow` and `specials` checks
/// share.
namespace sraudit {

/// Stray results that look to have one cause.
struct StrayGroup {
  StrayCause cause;
  Stray simplest;
  std::vector<std::size_t> stretches;

  void add(const Cast& cast, const Stray& stray);
};

std::vector<StrayGroup> stray_groups(const CastCases& cases, CheckId id);

/// `should_give` completes "x should give ...".
Finding stray_finding(const CastCases& cases, const StrayGroup& group, const std::string& should_give);

/// One of those checks, with a finding for each cause that no earlier one names. The summary is for when it holds.
void judge_strays(const CastCases& cases, CheckId id, Status& status,
                  const std::function<Finding(const StrayGroup&)>& finding_of, std::string summary = {});

/// Looks for simpler inputs and words than those that the stray results were first seen on.
void shrink_strays(CastSession& session);

/// Finds how often the witness of each cause gives a stray result.
void measure_stray_rates(CastSession& session);

/// "infinity", "NaN or the largest value": the results seen in those regions.
std::string results_seen(const CastCases& cases, std::initializer_list<Region> regions);

}  // namespace sraudit
