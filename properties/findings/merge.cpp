#include <sraudit/properties/findings/merge.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <functional>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {
namespace {

/// The greater, the less good a verdict says of a kernel: it is worse, or rests on less.
template <class Judged>
auto weakness(const Judged& it) {
  return std::pair(severity(it.verdict), -static_cast<int>(it.evidence));
}

template <class T, class Key = std::identity>
void append_new(std::vector<T>& all, const std::vector<T>& more, Key key = {}) {
  for (const T& one : more) {
    if (std::ranges::find(all, std::invoke(key, one), key) == all.end()) all.push_back(one);
  }
}

/// What is ruled out in every slot that was sampled.
std::vector<RuledOut> merge_bounds(const std::vector<Part>& slots) {
  std::vector<RuledOut> merged;
  for (const Part& slot : slots) {
    for (const RuledOut& bound : slot.result.ruled_out) {
      const auto kept = std::ranges::find(merged, bound.where, &RuledOut::where);
      if (kept == merged.end()) {
        merged.push_back(bound);
      } else {
        *kept = {bound.where, std::max(kept->bias, bound.bias), std::min(kept->draws, bound.draws)};
      }
    }
  }
  return merged;
}

}  // namespace

void absorb(Finding& finding, const Finding& other) {
  const auto known = static_cast<std::ptrdiff_t>(finding.exponents.size());
  append_new(finding.regions, other.regions);
  append_new(finding.exponents, other.exponents);
  const std::vector more(finding.exponents.begin() + known, finding.exponents.end());
  if (!more.empty() && !finding.extent.empty()) finding.extent += "; also in exponents " + ranges_text(more);
  std::ranges::sort(finding.exponents);
}

Check merge_checks(std::span<const Check> parts, const Locate& locate) {
  Check merged = *std::ranges::max_element(parts, {}, weakness<Check>);
  merged.findings.clear();
  std::vector<std::vector<int>> seen_in;
  for (int part = 0; const Check& check : parts) {
    if (check.verdict != Verdict::not_applicable) merged.evidence = std::min(merged.evidence, check.evidence);
    for (const RegionVerdict& region : check.regions) {
      const auto kept = std::ranges::find(merged.regions, region.region, &RegionVerdict::region);
      if (kept != merged.regions.end() && weakness(region) > weakness(*kept)) *kept = region;
    }
    for (const Finding& finding : check.findings) {
      const auto is_same = [&](std::size_t i) {
        const Finding& other = merged.findings[i];
        // The sizes that draws give differ by chance.
        return seen_in[i].back() != part && other.cause == finding.cause && other.accept == finding.accept &&
               (check.evidence == Evidence::sampled || other.message == finding.message);
      };
      std::size_t same = 0;
      while (same < seen_in.size() && !is_same(same)) ++same;
      if (same == seen_in.size()) merged.findings.push_back(finding), seen_in.emplace_back();
      seen_in[same].push_back(part);
      absorb(merged.findings[same], finding);
    }
    ++part;
  }
  for (std::size_t i = 0; i < seen_in.size() && locate; ++i) locate(merged.findings[i], seen_in[i]);
  return merged;
}

void add_spending(Part& whole, const Part& part) {
  whole.result.evaluations += part.result.evaluations;
  whole.budget += part.budget;
  whole.alpha_spent += part.alpha_spent;
}

Part merge_parts(std::span<const Part> parts, const Part& shown, const Locate& locate) {
  Part merged = shown;
  for (const Part& part : parts) {
    if (&part != &shown) add_spending(merged, part);
    append_new(merged.result.notes, part.result.notes);
  }
  for (std::size_t place = 0; place < all_checks.size(); ++place) {
    std::vector<Check> checks;
    for (const Part& part : parts) checks.push_back(part.result.checks.at(place));
    merged.result.checks[place] = merge_checks(checks, locate);
  }
  merged.result.settle();
  return merged;
}

Part merge_slots(std::vector<Part> slots) {
  if (slots.size() == 1) return std::move(slots.front());
  // The bias, regions and figures are those of the slot that fares worst.
  const auto worst = std::ranges::max_element(slots, {}, [](const Part& slot) {
    const Result& own = slot.result;
    return std::tuple(severity(own.check("probability").verdict), severity(own.verdict), magnitude_of(own.bias.worst));
  });
  Part whole = merge_parts(slots, *worst, [&](Finding& finding, const std::vector<int>& seen_in) {
    if (!finding.observed.empty()) finding.observed += fmt::format(", in slot {}", seen_in.front());
    if (seen_in.size() == slots.size()) return;
    const std::string which = seen_in.size() < 4 ? fmt::format("{}", fmt::join(seen_in, ", ")) : ranges_text(seen_in);
    finding.message.insert(0, fmt::format("in slot{} {}, ", seen_in.size() == 1 ? "" : "s", which));
    // A declaration is for every slot.
    finding.accept.clear();
  });

  Result& merged = whole.result;
  const Result& shown = worst->result;
  bool alike = true;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const Result& own = slots[slot].result;
    alike = alike && own.identified == shown.identified && (own.bias.estimated || own.bias.worst == shown.bias.worst);
    std::erase_if(merged.matches, [&](const std::string& name) { return std::ranges::count(own.matches, name) == 0; });
    append_new(merged.facts, own.facts, &Fact::text);
    if (own.regions.empty() || own.regions.front().layout.empty()) continue;
    const RegionReport& region = own.regions.front();
    merged.facts.push_back(
        {"slot", fmt::format("{} {}, on {}", slot, region.behaves_as, region.layout), region.layout});
  }
  if (slots.front().result.contract != slots.back().result.contract)
    merged.contract += fmt::format("; each slot has its own bits, and those are slot {}'s", worst - slots.begin());
  if (!alike) {
    merged.identified.reset();
    merged.notes.push_back(
        fmt::format("The slots differ. The behaviour and the bias are those of slot {}.", worst - slots.begin()));
  }
  for (RegionReport& region : merged.regions) region.layout.clear();

  const auto evidence = [](const Part& slot) { return slot.result.check("probability").evidence; };
  merged.coverage = std::ranges::min_element(slots, {}, evidence)->result.coverage;
  const bool is_even =
      std::ranges::all_of(slots, [&](const Part& slot) { return slot.result.coverage == merged.coverage; });
  if (!merged.coverage.empty())
    merged.coverage += fmt::format(", in {} of {} slots", is_even ? "each" : "the least covered", slots.size());
  merged.ruled_out =
      merged.check("probability").verdict == Verdict::fail ? std::vector<RuledOut>{} : merge_bounds(slots);
  merged.provenance["algorithm_declared"] = merged.contract;
  return whole;
}

Result result_of(Part whole) {
  std::map<std::string, std::string>& provenance = whole.result.provenance;
  provenance["alpha_spent"] = fmt::format("{:.6g}", whole.alpha_spent);
  if (whole.budget > 0)
    provenance.insert({{"budget", std::to_string(whole.budget)}, {"threads", std::to_string(whole.threads)}});
  if (whole.slots > 1) provenance["lanes"] = std::to_string(whole.slots);
  whole.result.settle();
  return std::move(whole.result);
}

}  // namespace sraudit
