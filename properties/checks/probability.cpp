#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {
namespace {

Fixed largest_error(const Session& session, std::span<const std::size_t> stretches) {
  Fixed largest = 0;
  for (const std::size_t stretch : stretches) {
    if (const auto& worst = session.ledger[stretch].worst) largest = std::max(largest, magnitude(worst->error));
  }
  return largest;
}

/// Only a run of every input, or an exact formula, shows that no error is larger.
std::string size_of(const Session& session, const Explained& group, const Measurement& worst, const Rational& error) {
  if (worst.sample) return "about " + estimate_text(to_double(magnitude(worst.error)));
  const bool is_known = session.status(CheckId::probability).covered == Evidence::complete || session.options.at ||
                        (group.behaviour != nullptr && group.behaviour->is_exact());
  if (!is_known) return share_text(error) + " or more";
  const bool is_worse_elsewhere = largest_error(session, group.stretches) > magnitude(worst.error);
  return fmt::format(
      "up to {}{}", share_text(error),
      is_worse_elsewhere ? fmt::format(" in the {} range", name_of(session.cast[worst.stretch].region)) : "");
}

/// The tolerances that would let every error seen through, if they are small and were counted.
std::string looser_tolerances(const Session& session) {
  const Fixed largest = largest_error(session, session.inexact());
  if (session.status(CheckId::probability).covered <= Evidence::sampled || largest >= certain / 16 ||
      session.options.at)
    return {};
  int bits = 4;
  while (fixed_share(1, bits + 1) > largest) ++bits;
  return fmt::format("--tolerance 2^-{0} --mean-tolerance 2^-{0}", bits);
}

Finding probability_finding(const Session& session, const Explained& group, const Measurement& worst) {
  const Probe probe = session.cast.probe(worst.stretch, worst.index);
  const Stretch& in = session.cast.of(probe);
  const Rational due = session.reference.exact_probability(in.negative, probe.at);
  const std::string size = size_of(session, group, worst, (to_rational(worst.up) - due).abs());
  Finding finding{.message = fmt::format("{}: off by {}{}", describe(session, group), size,
                                         session.reference.rule ? " from " + session.reference.name() : ""),
                  .witness = witness_of(session, probe),
                  .expected = fmt::format("{} should give {} with probability {}", name_input(session, probe),
                                          name_result(session, probe.up), share_text(due)),
                  .observed = "it does so " + describe_frequency(session, worst),
                  .accept = accepting_flags(session, group),
                  .replay = replay_of(session, probe)};
  if (finding.accept.empty() && !session.reference.rule) finding.accept = looser_tolerances(session);
  if (group.behaviour != nullptr && !session.reference.rule) finding.fix = group.behaviour->fix(in.dropped);
  set_extent(session, CheckId::probability, group.stretches, finding);
  if (session.status(CheckId::probability).covered == Evidence::complete && !finding.extent.empty()) {
    Wide inputs = 0;
    for (const std::size_t stretch : group.stretches) inputs += session.ledger[stretch].violating;
    finding.extent += fmt::format("; {} input{} in all", count_text(inputs), inputs == 1 ? "" : "s");
  }
  return finding;
}

/// Counts that are right, from words other than the declared ones.
std::optional<Finding> layout_finding(const Session& session) {
  std::optional<StrayGroup> group;
  for (const std::size_t stretch : session.scope) {
    const auto& misplaced = session.ledger[stretch].misplaced;
    if (!misplaced || !session.cast[stretch].in_range() ||
        breaks(session.ledger[stretch].worst, session.reference.tolerance))
      continue;
    if (!group) group = {.simplest = *misplaced};
    group->add(session.cast, *misplaced);
  }
  if (!group) return std::nullopt;
  const auto& [probe, source, y] = group->simplest;
  group->cause.text = fmt::format("does not follow {} on {}", session.reference.name(),
                                  session.declared_layout(false)->describe(most_random_bits));
  const auto& found = session.layouts[session.layouts[probe.stretch] || !session.home ? probe.stretch : *session.home];
  if (found && *found != *session.declared_layout(session.cast.of(probe).negative))
    group->cause.text += ": it uses " + found->describe(session.reference.rule->bits);
  const bool went_up = session.cast.judge(probe, y) == Outcome::up;
  return stray_finding(
      session, *group,
      !went_up && probe.up == probe.down ? "the next value" : name_result(session, went_up ? probe.down : probe.up));
}

}  // namespace

Check judge_probability(const Session& session) {
  const Tolerance& tolerance = session.reference.tolerance;
  std::vector<std::size_t> violating;
  bool follows = false;
  for (const std::size_t stretch : session.inexact()) {
    const Record& record = session.ledger[stretch];
    follows = follows || breaks(record.worst_astray, tolerance);

    if (!breaks(record.worst, tolerance) && !record.suspected) continue;
    // A stray result on one input of a binade says nothing of a rule that is wrong everywhere.
    const bool strays_alone = record.stray &&
                              (!record.fitting || record.fitting->empty() || !session.layouts[stretch]) &&
                              stretch != session.home;
    if (strays_alone || is_explained_by_strays(session, record.worst.value_or(Measurement{stretch}))) {
      follows = true;
    } else {
      violating.push_back(stretch);
    }
  }

  std::vector<Finding> findings;
  const std::vector<Explained> groups = explain(session, violating);
  for (const Explained& group : groups) {
    const auto worst = choose_witness(session, group.stretches, &Record::worst, tolerance);
    // Inputs that stray from a named rule here and there, and at their worst follow it, have no cause of their own.
    const Behaviour* named = findings.empty() || group.behaviour != nullptr ? nullptr : groups.front().behaviour;
    if (!worst || (named != nullptr && named->is_stochastic_rule() &&
                   named->explains(session.cast[worst->stretch], worst->index, worst->up)))
      continue;
    findings.push_back(probability_finding(session, group, *worst));
  }
  if (auto finding = findings.empty() ? layout_finding(session) : std::nullopt) findings.push_back(std::move(*finding));

  std::string summary = follows ? follows_from_strays : "";
  if (!follows && findings.empty() && session.status(CheckId::probability).covered > Evidence::sampled) {
    const Fixed largest = largest_error(session, session.inexact());
    summary = largest == 0 ? "exact" : "off by " + share_text(to_rational(largest)) + " at most";
  }
  return conclude(session, CheckId::probability, std::move(findings), summary, follows);
}

}  // namespace sraudit
