#include <sraudit/properties/checks/slots.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <functional>
#include <sraudit/oracle/rational.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/provenance.hpp>

namespace sraudit {
namespace {

/// The greater, the less good a verdict says of a kernel: it is worse, or rests on less.
template <class Judged>
auto weakness(const Judged& it) {
  return std::pair(severity(it.verdict), -static_cast<int>(it.evidence));
}

double worst_bias(const Result& slot) {
  if (!slot.bias.worst) return 0;
  const auto* exact = std::get_if<std::string>(&*slot.bias.worst);
  return exact != nullptr ? Rational::parse(*exact).to_double() : std::get<double>(*slot.bias.worst);
}

Check merge_check(const std::vector<Result>& slots, std::size_t index) {
  const auto own = [&](const Result& slot) -> const Check& { return slot.checks[index]; };
  Check merged = own(*std::ranges::max_element(slots, {}, [&](const Result& slot) { return weakness(own(slot)); }));
  merged.findings.clear();
  std::vector<std::vector<int>> seen_in;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const Check& check = own(slots[slot]);
    if (check.verdict != Verdict::not_applicable) merged.evidence = std::min(merged.evidence, check.evidence);
    for (const RegionVerdict& region : check.regions) {
      const auto kept = std::ranges::find(merged.regions, region.region, &RegionVerdict::region);
      if (kept != merged.regions.end() && weakness(region) > weakness(*kept)) *kept = region;
    }
    for (const Finding& finding : check.findings) {
      const std::size_t same =
          std::ranges::find(merged.findings, finding.message, &Finding::message) - merged.findings.begin();
      if (same == seen_in.size()) merged.findings.push_back(finding), seen_in.emplace_back();
      seen_in[same].push_back(static_cast<int>(slot));
    }
  }
  for (std::size_t i = 0; i < seen_in.size(); ++i) {
    Finding& finding = merged.findings[i];
    if (!finding.observed.empty()) finding.observed += fmt::format(", in slot {}", seen_in[i].front());
    if (seen_in[i].size() >= slots.size()) continue;
    const std::string which =
        seen_in[i].size() < 4 ? fmt::format("{}", fmt::join(seen_in[i], ", ")) : ranges_text(seen_in[i]);
    finding.message.insert(0, fmt::format("in slot{} {}, ", seen_in[i].size() == 1 ? "" : "s", which));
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

/// What is ruled out in every slot that was sampled.
std::vector<RuledOut> merge_bounds(const std::vector<Result>& slots) {
  std::vector<RuledOut> merged;
  for (const Result& slot : slots) {
    for (const RuledOut& bound : slot.ruled_out) {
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

void add_spending(Result& whole, const Result& part) {
  whole.evaluations += part.evaluations;
  if (const auto spent = part.provenance.find("alpha_spent"); spent != part.provenance.end()) {
    std::string& total = whole.provenance.try_emplace("alpha_spent", "0").first->second;
    total = fmt::format("{:.6g}", std::stod(total) + std::stod(spent->second));
  }
  if (const auto budget = part.provenance.find("budget"); budget != part.provenance.end()) {
    std::string& total = whole.provenance.try_emplace("budget", "0").first->second;
    total = std::to_string(std::stoull(total) + std::stoull(budget->second));
  }
}

Result merge_slots(std::vector<Result> slots) {
  if (slots.size() == 1) return std::move(slots.front());
  // The bias, regions and figures are those of the slot that fares worst.
  const auto shown = std::ranges::max_element(slots, {}, [](const Result& slot) {
    return std::tuple(severity(slot.check("probability").verdict), severity(slot.verdict), worst_bias(slot));
  });
  Result merged = *shown;
  merged.evaluations = 0;
  for (const char* summed : {"alpha_spent", "budget"}) merged.provenance.erase(summed);
  for (std::size_t i = 0; i < merged.checks.size(); ++i) merged.checks[i] = merge_check(slots, i);
  bool alike = true;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const Result& own = slots[slot];
    add_spending(merged, own);
    alike = alike && own.identified == shown->identified && (own.bias.estimated || own.bias.worst == shown->bias.worst);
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
  const auto evidence = [](const Result& slot) { return slot.check("probability").evidence; };
  merged.coverage = std::ranges::min_element(slots, {}, evidence)->coverage;
  const bool is_even = std::ranges::count(slots, merged.coverage, &Result::coverage) == std::ssize(slots);
  if (!merged.coverage.empty())
    merged.coverage += fmt::format(", in {} of {} slots", is_even ? "each" : "the least covered", slots.size());
  merged.ruled_out =
      merged.check("probability").verdict == Verdict::fail ? std::vector<RuledOut>{} : merge_bounds(slots);
  merged.provenance["algorithm_declared"] = merged.contract;
  merged.provenance["algorithm_identified"] = identified_text(merged);
  merged.settle();
  return merged;
}

}  // namespace sraudit
