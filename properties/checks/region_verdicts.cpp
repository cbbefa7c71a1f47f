#include <sraudit/properties/checks/region_verdicts.hpp>

#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {
namespace {

/// The region that stands for this one in the table.
Region column_of(Region region) {
  if (region == Region::zero) return Region::near_zero;
  if (region == Region::just_past || region == Region::below_range) return Region::overflow;
  return region == Region::infinite ? Region::nan : region;
}

std::string column_name(Region column) {
  return column == Region::overflow ? "out of range"
         : column == Region::nan    ? "NaN, infinity"
                                    : std::string(name_of(column));
}

/// Empty where the check has nothing to say of the stretch. A pass means only that it saw nothing wrong.
std::optional<Verdict> seen_in(const Session& session, CheckId id, std::size_t stretch) {
  const Stretch& in = session.cast[stretch];
  const Record& record = session.ledger[stretch];
  const Reference& reference = session.reference;
  const auto strays = [&](CheckId own) {
    const auto fails = [&](const auto& stray) { return stray && check_of_stray(in, stray->probe.at) == own; };
    return fails(record.stray) || fails(record.moved);
  };
  const bool is_off =
      breaks(record.worst, reference.tolerance) || breaks(record.worst_astray, reference.tolerance) || record.suspected;
  const auto verdict = [&](bool fails, bool is_open = false) -> std::optional<Verdict> {
    if (fails) return Verdict::fail;
    return applies_to(id, in) ? std::optional(is_open ? Verdict::inconclusive : Verdict::pass) : std::nullopt;
  };
  // Once a check has failed, other stretches with wrong probabilities are not all measured for it.
  const bool is_unmeasured = is_off && session.status(id).covered != Evidence::complete;
  const auto is_asymmetric = [&](std::optional<std::size_t> own) {
    const auto& pair = own ? session.ledger[*own].asymmetry : std::nullopt;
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

}  // namespace

std::vector<RegionVerdict> region_verdicts(const Session& session, CheckId id, const Check& check) {
  SeenByRegion seen;
  for (const std::size_t stretch : session.scope) {
    if (const auto verdict = seen_in(session, id, stretch)) seen.emplace(session.cast[stretch].region, *verdict);
  }
  return region_verdicts(session, id, check, seen);
}

std::vector<RegionVerdict> region_verdicts(const Session& session, CheckId id, const Check& check,
                                           const SeenByRegion& seen) {
  if (check.verdict != Verdict::pass && check.verdict != Verdict::fail) return {};
  const Status& status = session.status(id == CheckId::variance ? CheckId::probability : id);
  const bool is_settled = status.covered && status.unresolved.empty();
  std::map<Region, Verdict> columns;
  for (auto [region, verdict] : seen) {
    if (check.verdict == Verdict::pass) verdict = Verdict::pass;
    if (verdict == Verdict::pass && check.verdict == Verdict::fail && !is_settled) verdict = Verdict::inconclusive;
    Verdict& column = columns.try_emplace(column_of(region), verdict).first->second;
    if (severity(verdict) > severity(column)) column = verdict;
  }
  for (const Area& area : session.avoided) {
    const auto column = columns.find(column_of(area.region));
    if (column != columns.end() && column->second == Verdict::pass) column->second = Verdict::inconclusive;
  }
  std::vector<RegionVerdict> regions;
  regions.reserve(columns.size());
  for (const auto& [column, verdict] : columns) regions.push_back({column_name(column), verdict, check.evidence});
  // A failure that the ledger does not place belongs to the check as a whole.
  return std::ranges::count(regions, check.verdict, &RegionVerdict::verdict) > 0 ? regions
                                                                                 : std::vector<RegionVerdict>{};
}

}  // namespace sraudit
