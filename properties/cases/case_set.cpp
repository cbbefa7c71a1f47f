#include <sraudit/properties/cases/case_set.hpp>

namespace sraudit {

bool Group::is_judged_by(CheckId id) const {
  const bool is_special = region == Region::nan || region == Region::infinite;
  switch (id) {
    case CheckId::neighbors:
      return has_inexact || flushed;
    case CheckId::exact_values:
      return has_exact;
    case CheckId::probability:
    case CheckId::variance:
      return has_inexact;
    case CheckId::mean_bias:
      return gaps > 0;
    case CheckId::symmetry:
      return has_inexact && mirror;
    case CheckId::overflow:
      return !in_range() && !is_special;
    case CheckId::specials:
      return is_special;
    default:
      return false;
  }
}

CheckId check_of_stray(const Group& in, Position at) {
  if (!in.in_range()) return in.is_judged_by(CheckId::specials) ? CheckId::specials : CheckId::overflow;
  return at.remainder == 0 && !in.flushed ? CheckId::exact_values : CheckId::neighbors;
}

CaseSet::CaseSet(Signature of, Options chosen, std::set<Area> left_out)
    : signature(std::move(of)), options(std::move(chosen)), avoided(std::move(left_out)), reference(options.contract) {
  if (options.contract.layout.empty()) return;
  for (const bool negative : {false, true})
    declared_layouts_.push_back(Layout::declared(options.contract, signature.randomness.bits, negative));
}

Outcome CaseSet::see(const Probe& probe, const Source& source, Code y) {
  const Outcome outcome = note(probe, source, y);
  if (declared_layouts_.empty() || outcome == Outcome::stray) return outcome;
  const auto count = declared_count(probe);
  if (count && declared_layout(of(probe).negative)->goes_up(*count, source.word) != (outcome == Outcome::up))
    note_misplaced({probe, source, y});
  return outcome;
}

std::vector<std::size_t> CaseSet::inexact(std::optional<Region> region) const {
  std::vector<std::size_t> found;
  std::ranges::copy_if(scope, std::back_inserter(found), [&](std::size_t group) {
    return groups[group].has_inexact && (!region || groups[group].region == region);
  });
  return found;
}

std::vector<Probe> CaseSet::in_every_binade(double v) const {
  std::vector<Probe> probes;
  for (const std::size_t group : inexact()) probes.push_back(near(group, v));
  return probes;
}

const Layout* CaseSet::declared_layout(bool negative) const {
  return declared_layouts_.empty() ? nullptr : &declared_layouts_[negative ? 1 : 0];
}

}  // namespace sraudit
