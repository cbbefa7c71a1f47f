#include <sraudit/properties/findings/below_range.hpp>

#include <fmt/format.h>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

std::string allowed_results(const Session& session, const Probe& probe) {
  const Stretch& in = session.cast.of(probe);
  const std::string down = name_result(session, probe.down);
  if (in.wraps) return probe.up == probe.down ? down : fmt::format("{} or {}", down, name_result(session, probe.up));
  if (session.options.contract.below_range == BelowRange::nan) return "NaN";
  const Format& written = session.signature.result_format();
  const bool allows_nan =
      session.signature.to.has_nan() && session.cast.judge(probe, written.quiet_nan()) != Outcome::stray;
  return allows_nan ? "the lowest value or NaN" : "the lowest value";
}

}  // namespace

std::optional<BelowRange> undeclared_convention(const Session& session) {
  Contract contract = session.options.contract;
  std::vector<Stray> strays;
  for (const std::size_t stretch : session.scope) {
    const auto& stray = session.ledger[stretch].stray;
    if (stray && session.cast[stretch].region == Region::below_range) strays.push_back(*stray);
  }
  if (strays.empty() || contract.below_range) return std::nullopt;
  contract.flush = session.judged_flush;
  const Format& to = session.signature.to;
  for (const BelowRange convention : {BelowRange::nan, BelowRange::magnitude, BelowRange::wrap}) {
    if ((convention == BelowRange::nan && !to.has_nan()) || (convention == BelowRange::wrap && !to.is_fixed()))
      continue;
    contract.below_range = convention;
    const Cast cast(session.signature, contract);
    const auto is_allowed = [&](const Stray& seen) {
      return cast.judge(cast.probe_of(seen.probe.x), seen.y) != Outcome::stray;
    };
    if (std::ranges::all_of(strays, is_allowed)) return convention;
  }
  return std::nullopt;
}

Finding below_range_finding(const Session& session, StrayGroup group) {
  const bool is_value = session.cast.read(group.simplest.y).kind != Class::invalid;
  if (is_value && !session.options.contract.below_range) {
    const auto convention = undeclared_convention(session);
    group.cause = {convention == BelowRange::magnitude ? "drops the sign of negative inputs"
                   : convention == BelowRange::wrap    ? "wraps negative inputs around"
                   : convention == BelowRange::nan     ? "turns minus zero into NaN"
                                                       : "gives inputs below the range a value other than the lowest",
                   "clamp the input to the lowest value before rounding"};
  }
  return stray_finding(session, group, allowed_results(session, group.simplest.probe));
}

}  // namespace sraudit
