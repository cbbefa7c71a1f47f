#include <sraudit/properties/slots.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <functional>
#include <sraudit/properties/checks.hpp>

namespace sraudit {
namespace {

Check merge_check(const std::vector<Result>& slots, std::size_t index) {
  const auto own = [&](const Result& slot) -> const Check& { return slot.checks[index]; };
  Check merged =
      own(*std::ranges::max_element(slots, {}, [&](const Result& slot) { return severity(own(slot).verdict); }));
  merged.findings.clear();
  std::vector<std::vector<std::size_t>> seen_in;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const Check& check = own(slots[slot]);
    if (check.verdict != Verdict::not_applicable) merged.evidence = std::min(merged.evidence, check.evidence);
    for (const RegionVerdict& region : check.regions) {
      const auto kept = std::ranges::find(merged.regions, region.region, &RegionVerdict::region);
      if (kept != merged.regions.end() && severity(region.verdict) > severity(kept->verdict)) *kept = region;
    }
    for (const Finding& finding : check.findings) {
      const std::size_t same =
          std::ranges::find(merged.findings, finding.message, &Finding::message) - merged.findings.begin();
      if (same == seen_in.size()) merged.findings.push_back(finding), seen_in.emplace_back();
      seen_in[same].push_back(slot);
    }
  }
  for (std::size_t i = 0; i < seen_in.size(); ++i) {
    Finding& finding = merged.findings[i];
    if (!finding.observed.empty()) finding.observed += fmt::format(", in slot {}", seen_in[i].front());
    if (seen_in[i].size() >= slots.size()) continue;
    finding.message.insert(
        0, fmt::format("in slot{} {}, ", seen_in[i].size() == 1 ? "" : "s", fmt::join(seen_in[i], ", ")));
    // A declaration is for every slot.
    finding.accept.clear();
  }
  return merged;
}

template <class T, class Key>
void append_new(std::vector<T>& all, const std::vector<T>& more, Key key) {
  for (const T& one : more) {
    if (std::ranges::find(all, std::invoke(key, one), key) == all.end()) all.push_back(one);
  }
}

}  // namespace

Result merge_slots(std::vector<Result> slots) {
  if (slots.size() == 1) return std::move(slots.front());
  // The bias, regions and figures are those of the slot that fares worst.
  const auto shown = std::ranges::max_element(slots, {}, [](const Result& slot) {
    return std::pair(severity(slot.check("probability").verdict), severity(slot.verdict));
  });
  Result merged = *shown;
  merged.evaluations = 0;
  for (std::size_t i = 0; i < merged.checks.size(); ++i) merged.checks[i] = merge_check(slots, i);
  bool alike = true;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const Result& own = slots[slot];
    merged.evaluations += own.evaluations;
    alike = alike && own.identified == shown->identified;
    std::erase_if(merged.matches, [&](const std::string& name) { return std::ranges::count(own.matches, name) == 0; });
    append_new(merged.notes, own.notes, std::identity());
    append_new(merged.facts, own.facts, &Fact::text);
    if (own.regions.empty() || own.regions.front().layout.empty()) continue;
    const RegionReport& region = own.regions.front();
    merged.facts.push_back(
        {"slot", fmt::format("{} {}, on {}", slot, region.behaves_as, region.layout), region.layout});
  }
  if (slots.front().contract != slots.back().contract)
    merged.contract += fmt::format("; each slot has its own bits, and those are slot {}'s", shown - slots.begin());
  if (!alike) {
    merged.identified.reset();
    merged.notes.push_back(
        fmt::format("The slots differ. The behaviour and the bias are those of slot {}.", shown - slots.begin()));
  }
  for (RegionReport& region : merged.regions) region.layout.clear();
  if (!merged.coverage.empty()) merged.coverage += fmt::format(", in each of {} slots", slots.size());
  merged.settle();
  return merged;
}

}  // namespace sraudit
