#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/checks/strays.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

Fixed largest_error(const CastCases& cases, std::span<const std::size_t> stretches) {
  Fixed largest = 0;
  for (const std::size_t stretch : stretches) {
    if (const auto& worst = cases.ledger[stretch].worst) largest = std::max(largest, magnitude(worst->error));
  }
  return largest;
}

/// Only a run of every input, or an exact formula, shows that no error is larger.
std::string size_of(const CastCases& cases, const Explained& group, const Measurement& worst, const Rational& error) {
  // A capture's witness is the worst of many, and may have few rows.
  if (worst.sample && worst.sample->draws < 256) return "at least " + estimate_text(least_size(error_bounds(worst)));
  if (worst.sample) return "about " + estimate_text(to_double(magnitude(worst.error)));
  const bool is_known = cases.card[CheckId::probability].covered == Evidence::complete || cases.options.at ||
                        (group.behaviour != nullptr && group.behaviour->is_exact());
  if (!is_known) return share_text(error) + " or more";
  const bool is_worse_elsewhere = largest_error(cases, group.stretches) > magnitude(worst.error);
  return fmt::format(
      "up to {}{}", share_text(error),
      is_worse_elsewhere ? fmt::format(" in the {} range", name_of(cases.cast[worst.stretch].region)) : "");
}

/// The tolerances that would let every error seen through, if they are small and were counted.
std::string looser_tolerances(const CastCases& cases) {
  const Fixed largest = largest_error(cases, cases.inexact());
  if (cases.card[CheckId::probability].covered <= Evidence::sampled || largest >= certain / 16 || cases.options.at)
    return {};
  int bits = 4;
  while (fixed_share(1, bits + 1) > largest) ++bits;
  return fmt::format("--tolerance 2^-{0} --mean-tolerance 2^-{0}", bits);
}

Finding probability_finding(const CastCases& cases, const Explained& group, const Measurement& worst) {
  const Probe probe = cases.cast.probe(worst.stretch, worst.index);
  const Stretch& in = cases.cast.of(probe);
  const Rational due = cases.reference.exact_probability(in.negative, probe.at);
  const std::string size = size_of(cases, group, worst, (to_rational(worst.up) - due).abs());
  Finding finding = wrong_probability(cases, cause_of(group), describe(cases, group), size, probe, worst, due);
  finding.accept = accepting_flags(cases, group);
  if (finding.accept.empty() && !cases.reference.rule) finding.accept = looser_tolerances(cases);
  if (group.behaviour != nullptr && !cases.reference.rule) finding.fix = group.behaviour->fix(in.dropped);
  set_extent(cases, CheckId::probability, group.stretches, finding);
  if (cases.card[CheckId::probability].covered == Evidence::complete && !finding.extent.empty()) {
    Wide inputs = 0;
    for (const std::size_t stretch : group.stretches) inputs += cases.ledger[stretch].violating;
    finding.extent += fmt::format("; {} input{} in all", count_text(inputs), inputs == 1 ? "" : "s");
  }
  return finding;
}

/// Counts that are right, from words other than the declared ones.
std::optional<Finding> layout_finding(const CastCases& cases) {
  std::optional<StrayGroup> group;
  for (const std::size_t stretch : cases.scope) {
    const auto& misplaced = cases.ledger[stretch].misplaced;
    if (!misplaced || !cases.cast[stretch].in_range() || breaks(cases.ledger[stretch].worst, cases.reference.tolerance))
      continue;
    if (!group) group = {.simplest = *misplaced};
    group->add(cases.cast, *misplaced);
  }
  if (!group) return std::nullopt;
  const Probe& probe = group->simplest.probe;
  Finding finding = misplaced_result(cases, group->simplest);
  const auto& found = cases.layouts[cases.layouts[probe.stretch] || !cases.home ? probe.stretch : *cases.home];
  if (found && *found != *cases.declared_layout(cases.of(probe).negative))
    finding.message += ": it uses " + found->describe(cases.reference.rule->bits);
  set_extent(cases, CheckId::probability, group->stretches, finding);
  return finding;
}

}  // namespace

void judge_probability(const CastCases& cases, Status& status) {
  const Tolerance& tolerance = cases.reference.tolerance;
  std::vector<std::size_t> violating;
  for (const std::size_t stretch : cases.inexact()) {
    const Record& record = cases.ledger[stretch];
    if (breaks(record.worst_astray, tolerance)) status.follow(follows_from_strays);

    if (!breaks(record.worst, tolerance) && !record.suspected) continue;
    // A stray result on one input of a binade says nothing of a rule that is wrong everywhere.
    const bool strays_alone = record.stray && (!record.fitting || record.fitting->empty() || !cases.layouts[stretch]) &&
                              stretch != cases.home;
    if (strays_alone || is_explained_by_strays(cases, record.worst.value_or(Measurement{stretch}))) {
      status.follow(follows_from_strays);
    } else {
      violating.push_back(stretch);
    }
  }

  std::vector<Finding>& findings = status.findings;
  std::vector<Explained> groups = explain(cases, violating);
  for (Explained& group : groups) {
    const auto worst = choose_witness(cases, group.stretches, &Record::worst, tolerance);
    // Inputs that stray from a named rule here and there, and at their worst follow it, have no cause of their own.
    const Behaviour* named = findings.empty() || group.behaviour != nullptr ? nullptr : groups.front().behaviour;
    if (!worst || (named != nullptr && named->is_stochastic_rule() &&
                   named->explains(cases.cast[worst->stretch], worst->index, worst->up)))
      continue;
    hold_to_witness(cases, group, *worst, false);
    findings.push_back(probability_finding(cases, group, *worst));
  }
  if (auto finding = findings.empty() ? layout_finding(cases) : std::nullopt) findings.push_back(std::move(*finding));

  if (status.failed() || status.covered <= Evidence::sampled) return;
  const Fixed largest = largest_error(cases, cases.inexact());
  status.summary = largest == 0 ? "exact" : "off by " + share_text(to_rational(largest)) + " at most";
}

}  // namespace sraudit
