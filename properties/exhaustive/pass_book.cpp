#include <sraudit/properties/exhaustive/pass_book.hpp>

#include <stdexcept>

namespace sraudit {

void UnitSet::add(UnitRange range) {
  if (range.size() == 0) return;
  const auto after = ranges.lower_bound(range.first);
  const auto before = after == ranges.begin() ? ranges.end() : std::prev(after);
  if ((after != ranges.end() && after->first < range.end) || (before != ranges.end() && before->second > range.first))
    throw std::logic_error("a unit of work was handed in twice, so there is no verdict");
  if (before != ranges.end() && before->second == range.first) range.first = before->first;
  if (after != ranges.end() && after->first == range.end) {
    range.end = after->second;
    ranges.erase(after);
  }
  ranges[range.first] = range.end;
}

std::uint64_t UnitSet::size() const {
  std::uint64_t units = 0;
  for (const auto& [first, end] : ranges) units += end - first;
  return units;
}

UnitRange UnitSet::first_missing(std::uint64_t end) const {
  const std::uint64_t first = ranges.contains(0) ? std::min(ranges.at(0), end) : 0;
  const auto next = ranges.upper_bound(first);
  return {first, next == ranges.end() ? end : std::min(next->first, end)};
}

void Share::merge(const Share& other) {
  for (const auto& [first, end] : other.units.ranges) units.add({first, end});
  cases += other.cases;
  evaluations += other.evaluations;
  threaded = threaded || other.threaded;
  observed.merge(other.observed);
}

Grant PassBook::answer(const Claim& claim, int processes) {
  done.merge(claim.done);
  UnitRange units = taken.first_missing(plan.units);
  // Grants shrink toward the end, so that all processes finish together.
  const std::uint64_t fair = (plan.units - units.first) / (2 * processes - 1) + 1;
  units.end = units.first + std::min({units.size(), claim.wanted, fair});
  taken.add(units);
  return {units, done.evaluations};
}

}  // namespace sraudit
