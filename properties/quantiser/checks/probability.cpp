// Probabilities under the scales that a pin does not reach. They are sampled, whatever the kind of randomness.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/quantiser/blocks/plan.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit::quantiser {
namespace {

/// Scores at which an element is worth more draws, is worth a test, and needs no more search.
constexpr double noticeable = 7;
constexpr double suspicious = 12;
constexpr double promoted = 24;

struct Lead {
  double score = 0;
  const ScaleTally* under = nullptr;
  const ElementTally* element = nullptr;
};

Lead lead_of(const BlockTally& tally) {
  Lead best{0, &tally.scales.front(), &tally.scales.front().elements.front()};
  for (const ScaleTally& under : tally.scales) {
    for (const ElementTally& element : under.elements) {
      const double score = element.target.is_unjudged ? 0 : element.score();
      if (score > best.score) best = {score, &under, &element};
    }
  }
  return best;
}

double rate_of(const Lead& lead) {
  const ElementTally& element = *lead.element;
  return rate_of(Cell{.allowed = element.target.leaving, .draws = element.draws, .ups = element.left});
}

/// Doubles the draws of the blocks that look wrong, for as long as they look more so each time.
void race(const BlockProber& prober, std::vector<BlockTally>& tallies, std::size_t repeats) {
  std::uint64_t left = std::min(prober.session.scaled(std::uint64_t{1} << 24), prober.session.remaining() / 8);
  std::vector<BlockTally*> running;
  running.reserve(tallies.size());
  for (BlockTally& tally : tallies) running.push_back(&tally);
  for (double bar = 1; !running.empty(); bar *= 1.5, repeats *= 2) {
    if (std::ranges::any_of(running, [](const BlockTally* tally) { return lead_of(*tally).score >= promoted; })) return;
    std::erase_if(running, [&](const BlockTally* tally) { return lead_of(*tally).score < bar; });
    std::ranges::stable_sort(running, std::greater(), [](const BlockTally* tally) { return lead_of(*tally).score; });
    running.resize(std::min<std::uint64_t>(running.size(), left / (repeats * prober.calls.block)));
    left -= running.size() * repeats * prober.calls.block;
    for (BlockTally* tally : running) prober.draw({tally, 1}, repeats);
  }
}

Finding probability_finding(const BlockProber& prober, const BlockTally& tally, const ScaleTally& under,
                            const ElementTally& element, double level) {
  const ScaledTarget& target = element.target;
  const double seen = static_cast<double>(element.left) / static_cast<double>(element.draws);
  const double due = (target.leaving.low + target.leaving.high) / 2;
  const Sample sample{element.left, element.draws, stats::clopper_pearson(element.left, element.draws, level)};
  Occurrences occurrence;
  occurrence.add(prober, {&tally, &under, &element});
  Finding finding =
      occurrence.finding(prober, fmt::format("under {} probabilities are off by about {}",
                                             name_scaling(prober, under.scaling), estimate_text(std::abs(seen - due))));
  finding.expected =
      fmt::format("{} should give another result than {} with probability {:.6g} to {:.6g}",
                  name_element(prober, tally.trial, element.x, under.scaling),
                  real_text(value_at(prober.to(), target.nearest)), target.leaving.low, target.leaving.high);
  finding.observed = "it does so " + describe_frequency(prober.session, {.sample = sample});
  finding.fix =
      "work out the target in binary32 or better, from the scale as it is stored, and round it by one rule under every "
      "scale";
  if (prober.targets.is_tiny(real_of(prober.from(), element.x), under.scaling))
    finding.accept = "--flush-to-zero=inputs";
  return finding;
}

/// One test on fresh draws. Given the scales that come back, their number under this one is fixed.
void confirm(const BlockProber& prober, const BlockTally& suspect, Status& status) {
  const Lead lead = lead_of(suspect);
  const double level = prober.session.alarms.spend();
  const auto copies = static_cast<double>(std::ranges::count(suspect.trial.x, lead.element->x));
  const double wanted = std::max(-4 * level / rate_of(lead) / copies, 1024.0);
  const std::uint64_t affordable = prober.session.remaining() / 4 / prober.calls.block;
  BlockTally fresh(suspect.trial);
  prober.draw({&fresh, 1}, static_cast<std::size_t>(std::min(wanted, static_cast<double>(affordable))));
  const auto under = std::ranges::find(fresh.scales, lead.under->codes, &ScaleTally::codes);
  if (under == fresh.scales.end()) return;
  const ElementTally& element = *std::ranges::find(under->elements, lead.element->x, &ElementTally::x);
  if (stats::log_p_outside(element.left, element.draws, element.target.leaving) <= level) {
    status.findings.push_back(probability_finding(prober, fresh, *under, element, level));
  } else if (wanted > static_cast<double>(affordable) && lead.score >= promoted) {
    status.unresolved = unsettled_text(
        fmt::format("x = {} under {}", input_text(prober.from(), element.x), name_scaling(prober, under->scaling)));
  }
}

}  // namespace

void test_probabilities(const BlockProber& prober, std::vector<BlockTally>& tallies, BlockVerdicts& verdicts) {
  std::vector<std::pair<double, BlockInputs>> leads;
  for (const BlockTally& tally : tallies) {
    const Lead lead = lead_of(tally);
    if (lead.score >= noticeable) leads.emplace_back(lead.score, concentrated(tally.trial, lead.element->x));
  }
  std::ranges::stable_sort(leads, std::greater(), [](const auto& lead) { return lead.first; });
  std::vector<BlockTally> deep = prober.session.options.at ? std::vector<BlockTally>{} : plan_deep(prober);
  for (auto& [score, trial] : std::span(leads).first(std::min<std::size_t>(leads.size(), 16)))
    deep.emplace_back(std::move(trial));
  const std::size_t repeats = prober.session.scaled(std::uint64_t{1} << 16, 1024) / prober.calls.block;
  prober.draw(deep, repeats);
  race(prober, deep, repeats);

  // Gross errors tie, and then a scale near 1 is the simpler witness.
  std::ranges::stable_sort(deep, std::greater(), [](const BlockTally& tally) {
    const Lead lead = lead_of(tally);
    return lead.score < suspicious ? std::pair(0, 0) : std::pair(1, std::ilogb(rate_of(lead)));
  });
  Status& status = verdicts.statuses[CheckId::probability];
  for (const BlockTally& tally : std::span(deep).first(std::min<std::size_t>(deep.size(), 3))) {
    if (!status.failed() && lead_of(tally).score >= suspicious) confirm(prober, tally, status);
  }
  std::ranges::move(deep, std::back_inserter(tallies));
}

void test_gap_mean(const BlockProber& prober, BlockVerdicts& verdicts) {
  std::vector<BlockTally> gap = plan_gap(prober);
  prober.draw(gap, prober.session.scaled(std::uint64_t{1} << 18, 1024) / prober.calls.block);
  std::uint64_t draws = 0;
  std::uint64_t ups = 0;
  stats::Interval due{0, 0};
  for (const BlockTally& tally : gap) {
    const ElementTally& element =
        tally.scales.front().elements[tally.input_at[(tally.trial.top + 1) % prober.calls.block]];
    const ScaledTarget& target = element.target;
    if (target.is_unjudged || element.wrong > 0 || target.last - target.first != 1) continue;
    const bool leaves_upward = target.nearest == target.first;
    const auto count = static_cast<double>(element.draws);
    draws += element.draws;
    ups += leaves_upward ? element.left : element.draws - element.left;
    due.low += count * (leaves_upward ? target.leaving.low : 1 - target.leaving.high);
    due.high += count * (leaves_upward ? target.leaving.high : 1 - target.leaving.low);
  }
  Status& status = verdicts.statuses[CheckId::mean_bias];
  if (draws == 0) {
    status.unresolved = "no gap could be sampled";
    return;
  }
  // From one draw past its mean, a sum of unlike trials has tails within those of the binomial (Hoeffding, 1956).
  const auto count = static_cast<double>(draws);
  if (stats::log_p_outside(ups, draws, {(due.low - 1) / count, (due.high + 1) / count}) > prober.session.alarms.spend())
    return;
  const ScaleTally& under = gap.front().scales.front();
  const double mean = (due.low + due.high) / 2 / count;
  Finding finding =
      finding_at(prober, gap.front().trial, gap.front().trial.top, under.source,
                 fmt::format("about {:+.3g} of a gap, from rounding", static_cast<double>(ups) / count - mean));
  finding.witness->word.reset();
  finding.expected = fmt::format("under {}, inputs spread across one gap should go up in {:.4g}% of draws",
                                 name_scaling(prober, under.scaling), 100 * mean);
  finding.observed = fmt::format("they do so in {} of {}", count_text(ups), count_text(draws));
  status.findings.push_back(std::move(finding));
}

}  // namespace sraudit::quantiser
