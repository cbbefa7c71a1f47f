// What the index shows between calls.
#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/search.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// A way in which the seed t may follow from s, as it did in a lead.
struct SeedRule {
  /// Empty where the seeds need have nothing in common.
  std::string name;
  std::function<std::uint64_t(std::uint64_t)> partner;
};

std::vector<SeedRule> rules_for(Prober& prober, std::uint64_t s, std::uint64_t t) {
  if (s == t) return {{prober.signature.randomness.has_seed() ? "s" : "", std::identity()}};
  std::vector<SeedRule> rules{{"", [&prober](std::uint64_t) { return prober.fresh_seed(); }}};
  if (t % s == 0) rules.push_back({fmt::format("{} s", t / s), [=](std::uint64_t seed) { return t / s * seed; }});
  rules.push_back({fmt::format("s {} {}", t > s ? '+' : '-', count_text(std::max(s, t) - std::min(s, t))),
                   [=](std::uint64_t seed) { return seed + t - s; }});
  rules.push_back({fmt::format("s xor {}", count_text(s ^ t)), [=](std::uint64_t seed) { return seed ^ s ^ t; }});
  return rules;
}

}  // namespace

std::vector<RunIndex::Lead> ReuseSearch::promising_between(std::uint64_t period) const {
  const auto difference = [&](const Lead& lead) {
    const auto [low, high] = std::minmax(calls_[lead.earlier].entry.seed, calls_[lead.later].entry.seed);
    return randomness_.has_seed() ? high - low : lead.later - lead.earlier;
  };
  const auto size_of = [](std::int64_t shift) { return static_cast<std::uint64_t>(std::abs(shift)); };
  std::vector<Lead> leads;
  std::map<std::uint64_t, std::set<std::int64_t>> shifts;
  for (const Lead& lead : index_.leads()) {
    // A seed that is the state of a Weyl sequence goes on where the seed one step further starts.
    const bool is_own_step = difference(lead) > 1 << 20 && lead.shift != 0 && size_of(lead.shift) < 64;
    if (lead.is_within_call() || is_own_step || is_explained(lead, period)) continue;
    leads.push_back(lead);
    shifts[difference(lead)].insert(lead.shift);
  }
  // The streams of a generator with 32 bits of state must meet, at many differences and in many ratios to their shifts.
  // Among those only a lead counts that is too near, too round, or moves with the length as a thread's share does.
  constexpr std::size_t many = 8;
  const auto is_round = [](std::int64_t shift) { return shift % (1 << 14) == 0; };
  std::set<std::uint64_t> differences;
  std::set<double> ratios;
  for (const Lead& lead : leads) {
    if (is_round(lead.shift)) continue;
    differences.insert(difference(lead));
    ratios.insert(static_cast<double>(difference(lead)) / static_cast<double>(size_of(lead.shift)));
  }
  const auto stands_out = [&](const Lead& lead) {
    const bool has_a_start = lead.first < 1024 || lead.first - lead.shift < 1024;
    return Wide{difference(lead)} * size_of(lead.shift) < 1 << 22 ||
           (is_round(lead.shift) && has_a_start && period == 0) || shifts[difference(lead)].size() >= 6;
  };
  if (std::min(differences.size(), ratios.size()) >= many || period != 0) std::erase_if(leads, std::not_fn(stands_out));
  std::ranges::stable_sort(leads, {}, [&](const Lead& lead) {
    const std::uint64_t cost = calls_[lead.earlier].entry.length + calls_[lead.later].entry.length;
    return std::tuple(lead.runs == 1, std::bit_width(cost >> 16), difference(lead), size_of(lead.shift));
  });
  const auto repeated =
      std::ranges::unique(leads, {}, [&](const Lead& lead) { return std::pair(difference(lead), lead.shift); });
  leads.erase(repeated.begin(), repeated.end());
  // On a short cycle every run came first in an early call, which hides two later ones that start alike.
  const std::uint64_t start = 128 * prober_.independence().stride;
  for (auto call = static_cast<std::uint32_t>(calls_.size()); period != 0 && --call > 0;) {
    const auto starts_alike = [&](std::uint64_t i) { return agree(calls_[call - 1], i, calls_[call], i); };
    if (calls_[call - 1].entry.is_sized && std::ranges::all_of(std::views::iota(std::uint64_t{0}, start), starts_alike))
      leads.insert(leads.begin(), {call - 1, call, 0, 0, start});
  }
  return leads;
}

std::optional<ReuseSearch::Reuse> ReuseSearch::confirm_between(const Lead& lead, std::uint64_t period) {
  // The longer call is made once, and the other under each rule. Without seeds they keep their order.
  const Entry& earlier = calls_[lead.earlier].entry;
  const Entry& later = calls_[lead.later].entry;
  const bool is_earlier_first = !randomness_.has_seed() || std::pair(earlier.length >> 16, later.seed) >=
                                                               std::pair(later.length >> 16, earlier.seed);
  Entry one = is_earlier_first ? earlier : later;
  Entry other = is_earlier_first ? later : earlier;
  const std::vector<SeedRule> rules =
      randomness_.has_seed() ? rules_for(prober_, one.seed, other.seed) : rules_for(prober_, 0, 0);
  if (randomness_.has_seed()) one.seed = Schedule::modest_seed(randomness_.bits, prober_.random);
  const StripedCall first = striper_.make(one);
  // The calls between them may matter, unless they only take a generator round its period.
  for (std::uint32_t between = lead.earlier + 1;
       !randomness_.has_seed() && lead.later - lead.earlier <= 4 && between < lead.later; ++between)
    striper_.make(calls_[between].entry);
  if (period != 0)
    striper_.make_afresh(
        {256 + prober_.random.below(std::min<std::uint64_t>(prober_.card.covered.longest_call - 255, 4096))});
  const double level = prober_.card.alarms.spend() - std::log(rules.size());
  for (const SeedRule& rule : rules) {
    other.seed = rule.partner(one.seed) & low_mask(randomness_.bits);
    if (other.length > prober_.remaining() / 2) break;
    const StripedCall second = striper_.make(other);
    const auto copy = is_earlier_first ? compare(lead, first, second, level) : compare(lead, second, first, level);
    if (!copy) continue;

    const std::string shifted =
        copy->lead.shift == 0 ? "" : fmt::format(", shifted by {} element(s)", count_text(std::abs(copy->lead.shift)));
    const auto [shorter, longer] = std::minmax(one.length, other.length);
    const bool is_sized = share_of_overlaps() < 0.5;
    const std::string whose =
        !rule.name.empty() && one.offset != other.offset
            ? fmt::format("the seed s at the offset {} and {} at {}", count_text(one.offset), rule.name,
                          count_text(other.offset))
        : !rule.name.empty()     ? "the seeds s and " + rule.name
        : is_sized               ? fmt::format("calls of {} and {} elements{}", count_text(shorter), count_text(longer),
                                 randomness_.has_seed() ? ", whatever their seeds," : "")
        : randomness_.has_seed() ? "calls with unrelated seeds"
                                 : "different calls";
    Reuse reuse{finding_of(*copy, rule.name.empty() ? Cause("calls-share-draws") : Cause("seeds-share-draws"),
                           fmt::format("{} use the same draws{}", whose, shifted)),
                rule.name.empty() && shorter <= 2 * Prober::call_length};
    if (rule.name.empty() && copy->lead.shift == 0) {
      weigh_steps(reuse.finding, 1);
    } else {
      weigh_pair(
          reuse.finding, 1,
          rule.name.empty() ? "they are of different elements, so no weight drifts" : "only seeds so related have it");
    }
    return reuse;
  }
  return std::nullopt;
}

std::optional<ReuseSearch::Reuse> ReuseSearch::find_between_calls(std::uint64_t period) {
  const std::vector<Lead> leads = promising_between(period);
  const std::uint64_t before = prober_.evaluations();
  for (const Lead& lead : std::span(leads).first(std::min<std::size_t>(leads.size(), 8))) {
    if (prober_.evaluations() - before > prober_.card.covered.longest_call / 2 ||
        !is_affordable(lead, CheckId::streams))
      break;
    if (auto reuse = confirm_between(lead, period)) return reuse;
  }
  return std::nullopt;
}

std::optional<ReuseSearch::Reuse> ReuseSearch::find_small_state(std::uint64_t states) {
  constexpr std::uint32_t calls = 4200;
  constexpr double too_many = 12;
  const std::uint64_t stride = prober_.independence().stride;
  const std::uint64_t length = std::min(256 * stride, prober_.card.covered.longest_call);
  if (share_of_overlaps() == 0 || calls * length > prober_.remaining() / 4) return std::nullopt;

  RunIndex fresh(calls * length);
  for (std::uint32_t call = 0; call < calls; ++call) file(fresh, call, striper_.make_afresh({length}));
  // Calls that start alike are rarer by chance than those that overlap.
  std::map<std::uint32_t, Lead> copies;
  double weight = 0;
  for (const Lead& lead : fresh.leads()) {
    if (!lead.is_within_call() && lead.runs > 1 && copies.emplace(lead.later, lead).second)
      weight += lead.shift == 0 ? 3 : 1;
  }
  const double due = static_cast<double>(std::uint64_t{calls} * calls * length) / static_cast<double>(states);
  const double log_p =
      static_cast<double>(copies.size()) * (RunIndex::log_chance + 2 * std::log(calls * 12.0) - std::numbers::ln2);
  if (weight < too_many + (states >> 32 != 0 ? 3 * due : 0) || log_p > prober_.card.alarms.spend()) return std::nullopt;
  Reuse reuse{.is_ordinary = true};
  if (weight < too_many + 9 * due && states >> 32 == 0) return reuse;
  const Lead& first = copies.begin()->second;
  reuse.finding = streams_finding(
      prober_, striper_.plain(), randomness_.has_seed() ? std::optional(std::uint64_t{0}) : std::nullopt, length,
      "calls-share-draws", "calls come from a small set of streams, and repeat",
      fmt::format("{} of 4,200 calls of {} elements had draws of an earlier one, the first of them {} calls later",
                  count_text(copies.size()), count_text(length), first.later - first.earlier));
  reuse.finding.witness->seed.reset();
  weigh_pair(reuse.finding, 1, "the more calls there are, the more of them have it");
  return reuse;
}

double ReuseSearch::share_of_overlaps() const {
  std::uint64_t runs = 0;
  for (const Lead& lead : index_.leads()) runs += lead.is_within_call() ? 0 : lead.runs;
  return static_cast<double>(runs) / static_cast<double>(std::max<std::uint64_t>(runs_, 1));
}

}  // namespace sraudit
