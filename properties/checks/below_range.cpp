#include <sraudit/properties/checks/below_range.hpp>

#include <fmt/format.h>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// In the order of `BelowRange`.
constexpr std::array below_range_names{"saturate", "nan", "magnitude", "wrap"};

std::string allowed_below_range(const CastCases& cases, const Probe& probe) {
  const Stretch& in = cases.cast.of(probe);
  if (in.wraps) return name_results(cases, probe);
  if (cases.options.contract.below_range == BelowRange::nan) return "NaN";
  const Format& written = cases.signature.result_format();
  const bool allows_nan =
      cases.signature.to.has_nan() && cases.cast.judge(probe, written.quiet_nan()) != Outcome::stray;
  return allows_nan ? "the lowest value or NaN" : "the lowest value";
}

/// A convention that allows every wrong result that was seen below the range, where the contract declares none.
std::optional<BelowRange> undeclared_convention(const CastCases& cases) {
  Contract contract = cases.options.contract;
  std::vector<Stray> strays;
  for (const std::size_t stretch : cases.scope) {
    const auto& stray = cases.ledger[stretch].stray;
    if (stray && cases.cast[stretch].region == Region::below_range) strays.push_back(*stray);
  }
  if (strays.empty() || contract.below_range) return std::nullopt;
  contract.flush = cases.judged_flush;
  const Format& to = cases.signature.to;
  for (const BelowRange convention : {BelowRange::nan, BelowRange::magnitude, BelowRange::wrap}) {
    if ((convention == BelowRange::nan && !to.has_nan()) || (convention == BelowRange::wrap && !to.is_fixed()))
      continue;
    contract.below_range = convention;
    const Cast cast(cases.signature, contract);
    const auto is_allowed = [&](const Stray& seen) {
      return cast.judge(cast.probe_of(seen.probe.x), seen.y) != Outcome::stray;
    };
    if (std::ranges::all_of(strays, is_allowed)) return convention;
  }
  return std::nullopt;
}

}  // namespace

Finding below_range_finding(const CastCases& cases, StrayGroup group) {
  const bool is_value = cases.cast.read(group.simplest.y).kind != Class::invalid;
  if (is_value && !cases.options.contract.below_range) {
    const auto convention = undeclared_convention(cases);
    group.cause = {"below-range",
                   convention == BelowRange::magnitude ? "drops the sign of negative inputs"
                   : convention == BelowRange::wrap    ? "wraps negative inputs around"
                   : convention == BelowRange::nan     ? "turns minus zero into NaN"
                                                       : "gives inputs below the range a value other than the lowest",
                   "clamp the input to the lowest value before rounding"};
    if (convention)
      group.cause.accept = fmt::format("--below-range {}", below_range_names.at(static_cast<std::size_t>(*convention)));
  }
  return stray_finding(cases, group, allowed_below_range(cases, group.simplest.probe));
}

}  // namespace sraudit
