#include <sraudit/properties/checks/judge.hpp>

#include <fmt/format.h>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/checks/strays.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/summary.hpp>
#include <utility>

namespace sraudit {
namespace {

/// Empty where the check has nothing to say of the stretch. A pass means only that it saw nothing wrong.
std::optional<Verdict> seen_in(const CastCases& cases, CheckId id, std::size_t stretch) {
  const Stretch& in = cases.cast[stretch];
  const Record& record = cases.ledger[stretch];
  const Reference& reference = cases.reference;
  const auto strays = [&](CheckId own) {
    const auto fails = [&](const auto& stray) {
      return stray && check_of_stray(cases.groups[stretch], stray->probe.at) == own;
    };
    return fails(record.stray) || fails(record.moved);
  };
  const bool is_off =
      breaks(record.worst, reference.tolerance) || breaks(record.worst_astray, reference.tolerance) || record.suspected;
  const auto verdict = [&](bool fails, bool is_open = false) -> std::optional<Verdict> {
    if (fails) return Verdict::fail;
    return cases.groups[stretch].is_judged_by(id) ? std::optional(is_open ? Verdict::inconclusive : Verdict::pass)
                                                  : std::nullopt;
  };
  // Once a check has failed, other stretches with wrong probabilities are not all measured for it.
  const bool is_unmeasured = is_off && cases.card[id].covered != Evidence::complete;
  const auto is_asymmetric = [&](std::optional<std::size_t> own) {
    const auto& pair = own ? cases.ledger[*own].asymmetry : std::nullopt;
    return pair && reference.tolerance.doubled().exceeded_by(pair->difference());
  };
  switch (id) {
    case CheckId::neighbors:
    case CheckId::exact_values:
    case CheckId::overflow:
    case CheckId::specials:
      return verdict(strays(id));
    case CheckId::probability:
      return verdict(is_off || record.misplaced);
    case CheckId::variance:
      return verdict(is_off || strays(CheckId::neighbors));
    case CheckId::mean_bias:
      return verdict(breaks(record.worst_mean, reference.mean_tolerance), is_unmeasured && !record.worst_mean);
    case CheckId::symmetry:
      return verdict(is_asymmetric(stretch) || is_asymmetric(in.mirror), is_unmeasured && record.counted == 0);
    default:
      return std::nullopt;
  }
}

void judge_neighbors(const CastCases& cases, Status& status) {
  judge_strays(cases, CheckId::neighbors, status, [&](const StrayGroup& group) {
    return stray_finding(cases, group, name_results(cases, group.simplest.probe));
  });
}

void judge_exact_values(const CastCases& cases, Status& status) {
  const Format& written = cases.signature.result_format();
  const bool can_keep_sign =
      written.has_negative_zero() && cases.signature.from.is_signed() && cases.signature.to.is_signed();
  const bool drops_sign = can_keep_sign && !written.decode(cases.cast.result(true, 0)).negative;
  const auto finding_of = [&](const StrayGroup& group) {
    return stray_finding(cases, group, name_result(cases, group.simplest.probe.down) + " every time");
  };
  const auto& rule = cases.reference.rule;
  judge_strays(cases, CheckId::exact_values, status, finding_of,
               rule && rule->inclusive ? "they move only as the inclusive rule declares"
               : drops_sign            ? "a negative input that rounds to zero gives +0"
                                       : "");
}

/// The variance where the probability is most wrong. Empty if it is nowhere.
std::string worst_variance(const CastCases& cases) {
  const auto worst = choose_witness(cases, cases.inexact(), &Record::worst, cases.reference.tolerance);
  if (!worst) return {};
  const auto variance = [](const Rational& up) { return share_text(up * (1 - up)); };
  const Probe probe = cases.cast.probe(worst->stretch, worst->index);
  return fmt::format("at {} it is {} of a gap squared, and {} is {}", name_input(cases, probe),
                     variance(to_rational(worst->up)), cases.reference.rule ? "the rule's" : "(a - x)(x - b)",
                     variance(cases.reference.exact_probability(cases.cast.of(probe).negative, probe.at)));
}

}  // namespace

Status judged(const CastCases& cases, CheckId id) {
  static const std::map<CheckId, void (*)(const CastCases&, Status&)> judges{
      {CheckId::neighbors, judge_neighbors},     {CheckId::exact_values, judge_exact_values},
      {CheckId::probability, judge_probability}, {CheckId::mean_bias, judge_mean_bias},
      {CheckId::symmetry, judge_symmetry},       {CheckId::overflow, judge_overflow},
      {CheckId::specials, judge_specials}};
  Status status = cases.card[id];
  // The ledger's findings come first.
  const std::vector<Finding> own = std::exchange(status.findings, {});
  if (judges.contains(id)) judges.at(id)(cases, status);
  status.findings.insert(status.findings.end(), own.begin(), own.end());
  return status;
}

Part summarize(const CastCases& cases, const Prober* prober,
               const std::function<bool(CheckId, std::size_t)>& has_seen) {
  Scorecard card = cases.card;
  for (std::size_t place = 0; place < all_checks.size(); ++place) {
    const auto id = static_cast<CheckId>(place);
    card[id] = judged(cases, id);
    for (const std::size_t stretch : cases.scope) {
      if (const auto verdict = !has_seen || has_seen(id, stretch) ? seen_in(cases, id, stretch) : std::nullopt)
        card[id].regions.emplace(cases.cast[stretch].region, *verdict);
    }
  }
  card[CheckId::variance].summary = card[CheckId::neighbors].failed() ? "" : worst_variance(cases);

  Part part = summarize(cases, card, prober);
  Result& result = part.result;
  result.regions = report_regions(cases);
  if (!result.regions.empty() && result.regions.front().region == name_of(Region::normal)) {
    result.identified = result.regions.front().identified;
    result.bias = result.regions.front().bias;
  } else if (cases.home && cases.cast[*cases.home].region != Region::normal && !cases.options.at &&
             check_of(result, CheckId::exact_values).verdict == Verdict::pass) {
    // Every input of the normal range is representable.
    result.identified = {"ideal", 0};
    result.bias = {"0", "0"};
  }
  return part;
}

}  // namespace sraudit
