#include <fmt/format.h>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {
namespace {

std::string causes_of(const Session& session, const Explained& group, const Stretch& in, bool is_sampled) {
  if (group.behaviour == nullptr) return {};
  if (is_sampled || session.reference.rule || group.behaviour->kind != Behaviour::Kind::rule ||
      group.behaviour->rule.bits == 0)
    return ": " + describe(session, group);
  const BiasCauses causes = bias_causes(group.behaviour->rule.on_magnitudes(in.negative), dropping_bits(in.dropped));
  return fmt::format(": {} from limited random bits, {} from limited-precision inputs",
                     signed_share_text(causes.limited_random_bits), signed_share_text(causes.limited_precision_inputs));
}

Finding mean_finding(const Session& session, const Explained& group, const Measurement& gap) {
  const Stretch& in = session.cast[gap.stretch];
  const Probe inside = session.cast.probe(gap.stretch, gap.index + 1);
  const auto [low, high] = error_bounds(gap);
  const std::string size =
      gap.sample ? "about " + estimate_text(to_double(gap.error)) : signed_share_text(to_rational(gap.error));
  const Format& written = session.signature.result_format();
  Finding finding{
      .message = fmt::format(
          "{} of a gap{}, {} zero{}", size, session.reference.rule ? " against " + session.reference.name() : "",
          gap.error < 0 ? "toward" : "away from", causes_of(session, group, in, gap.sample.has_value())),
      .witness = witness_of(session, session.cast.probe(gap.stretch, gap.index)),
      .expected =
          fmt::format("the inputs from {} to {} should have no mean error, to {}", written.describe(inside.down),
                      written.describe(inside.up), session.reference.mean_tolerance.text()),
      .observed = gap.sample ? fmt::format("it lies between {:.4g} and {:.4g}", low, high) : "it is " + size,
      .accept = accepting_flags(session, group),
      .replay = session.options.command};
  set_extent(session, CheckId::mean_bias, group.stretches, finding);
  return finding;
}

}  // namespace

Check judge_mean_bias(const Session& session) {
  const Tolerance& tolerance = session.reference.mean_tolerance;
  std::vector<std::size_t> violating;
  bool follows = false;
  for (const std::size_t stretch : session.inexact()) {
    const Record& record = session.ledger[stretch];
    if (!breaks(record.worst_mean, tolerance)) continue;
    if (record.stray || is_explained_by_strays(session, *record.worst_mean)) {
      follows = true;
    } else {
      violating.push_back(stretch);
    }
  }
  std::vector<Finding> findings;
  for (Explained& group : explain(session, violating)) {
    const Measurement gap = *choose_witness(session, group.stretches, &Record::worst_mean, tolerance);
    // Only some gaps are measured. The others that the same behaviour accounts for are as biased.
    for (const std::size_t stretch : session.inexact()) {
      const Record& record = session.ledger[stretch];
      const bool alike =
          group.behaviour != nullptr && record.fitting && record.fits(group.behaviour - session.behaviours.data());
      if (alike && !record.worst_mean && session.cast[stretch].whole_gaps() > 0 &&
          session.cast[stretch].dropped == session.cast[gap.stretch].dropped) {
        group.stretches.push_back(stretch);
      }
    }
    findings.push_back(mean_finding(session, group, gap));
  }
  return conclude(session, CheckId::mean_bias, std::move(findings), follows ? follows_from_strays : "", follows);
}

}  // namespace sraudit
