#include <fmt/format.h>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/checks/strays.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

std::string causes_of(const CastCases& cases, const Explained& group, const Stretch& in, bool is_sampled) {
  if (group.behaviour == nullptr) return {};
  if (is_sampled || cases.reference.rule || group.behaviour->kind != Behaviour::Kind::rule ||
      group.behaviour->rule.bits == 0)
    return ": " + describe(cases, group);
  const BiasCauses causes = bias_causes(group.behaviour->rule.on_magnitudes(in.negative), dropping_bits(in.dropped));
  return fmt::format(": {} from limited random bits, {} from limited-precision inputs",
                     signed_share_text(causes.limited_random_bits), signed_share_text(causes.limited_precision_inputs));
}

Finding mean_finding(const CastCases& cases, const Explained& group, const Measurement& gap) {
  const Stretch& in = cases.cast[gap.stretch];
  const Probe inside = cases.cast.probe(gap.stretch, gap.index + 1);
  const auto [low, high] = error_bounds(gap);
  const std::string size =
      gap.sample ? "about " + estimate_text(to_double(gap.error)) : signed_share_text(to_rational(gap.error));
  const Format& written = cases.signature.result_format();
  Finding finding{
      .cause = cause_of(group),
      .message = fmt::format(
          "{} of a gap{}, {} zero{}", size, cases.reference.rule ? " against " + cases.reference.name() : "",
          gap.error < 0 ? "toward" : "away from", causes_of(cases, group, in, gap.sample.has_value())),
      .witness = witness_of(cases, cases.cast.probe(gap.stretch, gap.index)),
      .expected =
          fmt::format("the inputs from {} to {} should have no mean error, to {}", written.describe(inside.down),
                      written.describe(inside.up), cases.reference.mean_tolerance.text()),
      .observed = gap.sample ? fmt::format("it lies between {:.4g} and {:.4g}", low, high) : "it is " + size,
      .accept = accepting_flags(cases, group)};
  set_extent(cases, CheckId::mean_bias, group.stretches, finding);
  return finding;
}

}  // namespace

void judge_mean_bias(const CastCases& cases, Status& status) {
  const Tolerance& tolerance = cases.reference.mean_tolerance;
  std::vector<std::size_t> violating;
  for (const std::size_t stretch : cases.inexact()) {
    const Record& record = cases.ledger[stretch];
    if (!breaks(record.worst_mean, tolerance)) continue;
    if (record.stray || is_explained_by_strays(cases, *record.worst_mean)) {
      status.follow(follows_from_strays);
    } else {
      violating.push_back(stretch);
    }
  }
  for (Explained& group : explain(cases, violating)) {
    const Measurement gap = *choose_witness(cases, group.stretches, &Record::worst_mean, tolerance);
    hold_to_witness(cases, group, gap, true);
    // Only some gaps are measured. The others that the same behaviour accounts for are as biased.
    for (const std::size_t stretch : cases.inexact()) {
      const Record& record = cases.ledger[stretch];
      const bool alike =
          group.behaviour != nullptr && record.fitting && record.fits(group.behaviour - cases.behaviours.data());
      if (alike && !record.worst_mean && cases.cast[stretch].whole_gaps() > 0 &&
          cases.cast[stretch].dropped == cases.cast[gap.stretch].dropped) {
        group.stretches.push_back(stretch);
      }
    }
    status.findings.push_back(mean_finding(cases, group, gap));
  }
}

}  // namespace sraudit
