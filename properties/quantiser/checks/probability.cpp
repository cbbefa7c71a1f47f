// Probabilities under the scales that a pin does not reach. They are sampled, whatever the kind of randomness.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/merge.hpp>
#include <sraudit/properties/quantiser/blocks/plan.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/sampling/sampler.hpp>
#include <sraudit/properties/sampling/search.hpp>
#include <utility>

namespace sraudit::quantiser {
namespace {

/// The score from which an element of the survey is worth draws of its own.
constexpr double noticeable = 7;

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

/// For each span of binades of the inputs, the element with the highest score, if that is at least `least`.
std::map<int, Occurrences::Occurrence> clearest_by(const BlockProber& prober, std::span<const BlockTally> tallies,
                                                   int binades, double least) {
  std::map<int, Occurrences::Occurrence> clearest;
  for (const BlockTally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      for (const ElementTally& element : under.elements) {
        if (element.target.is_unjudged || element.wrong > 0 || element.score() < least) continue;
        auto& kept = clearest[std::ilogb(real_of(prober.from(), element.x)) / binades];
        if (kept.element == nullptr || element.score() > kept.element->score()) kept = {&tally, &under, &element};
      }
    }
  }
  return clearest;
}

Finding probability_finding(const BlockProber& prober, const BlockTally& tally, const ScaleTally& under,
                            const ElementTally& element, const Sample& sample) {
  const ScaledTarget& target = element.target;
  const double seen = static_cast<double>(sample.ups) / static_cast<double>(sample.draws);
  const double due = (target.leaving.low + target.leaving.high) / 2;
  Occurrences occurrence;
  occurrence.add(prober, {&tally, &under, &element});
  const bool is_tiny = prober.targets.is_tiny(real_of(prober.from(), element.x), under.scaling);
  Finding finding =
      occurrence.finding(prober, is_tiny ? Cause("tiny-inputs") : Cause("wrong-probability"),
                         fmt::format("under {} probabilities are off by about {}", name_scaling(prober, under.scaling),
                                     estimate_text(std::abs(seen - due))));
  finding.expected =
      fmt::format("{} should give another result than {} with probability {:.6g} to {:.6g}",
                  name_element(prober, tally.trial, element.x, under.scaling),
                  real_text(value_at(prober.to(), target.nearest)), target.leaving.low, target.leaving.high);
  finding.observed = "it does so " + describe_frequency(prober.session, {.sample = sample});
  finding.fix =
      "work out the target in binary32 or better, from the scale as it is stored, and round it by one rule under every "
      "scale";
  if (is_tiny) finding.accept = "--flush-to-zero=inputs";
  return finding;
}

/// How many elements of one of the blocks' calls may share a draw.
std::uint64_t sharers_in_call(const BlockProber& prober) {
  const Independence& known = prober.session.independence();
  return known.stride * ((BlockProber::call_length - 1) / known.span() + 1);
}

/// Each cell is of one input of a block, under one of the scalings that it had, and counts the results that are not the
/// nearest. Given the scales that come back, the number of its draws is fixed.
class BlockSearch final : public Search {
 public:
  BlockSearch(const BlockProber& prober, std::vector<BlockTally>& tallies, Status& status)
      : Search(prober.session), prober_(prober), tallies_(tallies), status_(status) {}

  void run() {
    std::vector<Cell> cells;
    for (const BlockTally& tally : tallies_) {
      const Lead lead = lead_of(tally);
      if (lead.score == 0) continue;
      cells.push_back({.probe = {.index = places_.size()}, .allowed = lead.element->target.leaving});
      places_.push_back(
          {&tally - tallies_.data(), lead.under - tally.scales.data(), lead.element - lead.under->elements.data()});
      add_draws(cells.back(), lead.element->draws, lead.element->left);
      // An input may stand at one position of a block, and see only that share of a cycle.
      const auto luck = [&](double probability) {
        return prober_.session.reference.tolerance.luck(probability) *
               std::sqrt(static_cast<double>(prober_.calls.block));
      };
      stats::Interval& allowed = cells.back().allowed;
      allowed = {std::max(allowed.low - luck(allowed.low), 0.0), std::min(allowed.high + luck(allowed.high), 1.0)};
    }
    // The cast under the pin has its own race to come.
    race(cells, 4);
    std::vector<const Cell*> suspects;
    for (const Cell& cell : cells) {
      if (cell.score() >= suspicious_cell && at(cell).element->wrong == 0) suspects.push_back(&cell);
    }
    settle(suspects);
  }

 private:
  Occurrences::Occurrence at(const Cell& cell) const {
    const auto [tally, under, element] = places_[cell.probe.index];
    return {&tallies_[tally], &tallies_[tally].scales[under], &tallies_[tally].scales[under].elements[element]};
  }

  /// All elements of a block are counted, so draws that may depend on each other count as so many fewer (Janson, 2004).
  void add_draws(Cell& cell, std::uint64_t draws, std::uint64_t ups) const {
    const std::uint64_t fewer = draws / sharers_;
    cell.draws += fewer;
    if (fewer > 0) cell.ups += static_cast<std::uint64_t>((Wide{ups} * fewer + draws / 2) / draws);
  }

  bool draw_afresh(Cell& cell, std::uint64_t count) override {
    BlockTally& tally = tallies_[places_[cell.probe.index][0]];
    const std::uint64_t repeats = count * sharers_ / std::ranges::count(tally.trial.x, at(cell).element->x) + 1;
    if (repeats > prober_.session.remaining() / 4 / prober_.calls.block) return false;
    const ElementTally before = *at(cell).element;
    prober_.draw({&tally, 1}, repeats);
    add_draws(cell, at(cell).element->draws - before.draws, at(cell).element->left - before.left);
    return cell.draws > 0;
  }

  void draw_more(std::span<Cell> cells) override {
    for (Cell& cell : cells) {
      if (cell.wanted > 0) draw_afresh(cell, std::exchange(cell.wanted, 0));
    }
  }

  int intricacy(const Cell& cell) const override { return std::abs(std::ilogb(at(cell).under->scaling.scale)); }

  bool keep(const Refutation& refuted) override {
    const auto [tally, under, element] = at(refuted.fresh);
    status_.findings.push_back(probability_finding(prober_, *tally, *under, *element, refuted.sample));
    return true;
  }

  void leave_open(CheckId /*id*/, const Cell& cell) override {
    status_.unresolved = unsettled_text(fmt::format("x = {} under {}", input_text(prober_.from(), at(cell).element->x),
                                                    name_scaling(prober_, at(cell).under->scaling)));
  }

  const BlockProber& prober_;
  std::vector<BlockTally>& tallies_;
  Status& status_;
  std::uint64_t sharers_ = sharers_in_call(prober_);
  /// Of each cell: its tally, the scaling in that, and the element in that.
  std::vector<std::array<std::ptrdiff_t, 3>> places_;
};

}  // namespace

void test_probabilities(const BlockProber& prober, std::vector<BlockTally>& tallies, BlockVerdicts& verdicts) {
  std::vector<std::pair<double, BlockInputs>> leads;
  for (const BlockTally& tally : tallies) {
    const Lead lead = lead_of(tally);
    if (lead.score >= noticeable) leads.emplace_back(lead.score, concentrated(prober, tally.trial, lead.element->x));
  }
  std::ranges::stable_sort(leads, std::greater(), [](const auto& lead) { return lead.first; });
  std::vector<BlockTally> deep = prober.session.options.at ? std::vector<BlockTally>{} : plan_deep(prober);
  for (auto& [score, trial] : std::span(leads).first(std::min<std::size_t>(leads.size(), 16)))
    deep.emplace_back(std::move(trial));
  // One gross fault must not crowd out another.
  if (!leads.empty() && leads.front().first >= evident_cell) {
    for (const auto& [binades, one] : clearest_by(prober, tallies, prober.from().bits > 32 ? 32 : 4, noticeable))
      deep.emplace_back(concentrated(prober, one.tally->trial, one.element->x));
  }
  prober.draw(deep, prober.session.scaled(std::uint64_t{1} << 16, 1024) / prober.calls.block);
  Status& status = verdicts.statuses[CheckId::probability];
  BlockSearch(prober, deep, status).run();
  std::ranges::move(deep, std::back_inserter(tallies));
  if (status.findings.empty()) return;
  // One input is confirmed, and the finding covers all that are off beyond chance.
  Occurrences evident;
  for (const auto& [binade, one] : clearest_by(prober, tallies, 1, evident_cell)) evident.add(prober, one);
  if (evident) absorb(status.findings.front(), evident.finding(prober, "wrong-probability", {}));
}

void test_gap_mean(const BlockProber& prober, BlockVerdicts& verdicts) {
  std::vector<BlockTally> gap = plan_gap(prober);
  prober.draw(gap, prober.session.scaled(std::uint64_t{1} << 18, 1024) / prober.calls.block);
  std::uint64_t draws = 0;
  std::uint64_t ups = 0;
  stats::Interval due{0, 0};
  for (const BlockTally& tally : gap) {
    const ElementTally& element = tally.scales.front().elements[tally.input_at[prober.inner_position(tally.trial)]];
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
  const double luck = prober.session.reference.tolerance.luck(0.5);
  if (stats::log_p_outside(ups, draws, {(due.low - 1) / count - luck, (due.high + 1) / count + luck}) >
      prober.session.card.alarms.spend() * static_cast<double>(sharers_in_call(prober)))
    return;
  const ScaleTally& under = gap.front().scales.front();
  const double mean = (due.low + due.high) / 2 / count;
  Finding finding =
      finding_at(prober, gap.front().trial, gap.front().trial.top, under.source, "wrong-probability",
                 fmt::format("about {:+.3g} of a gap, from rounding", static_cast<double>(ups) / count - mean));
  finding.witness->word.reset();
  finding.expected = fmt::format("under {}, inputs spread across one gap should go up in {:.4g}% of draws",
                                 name_scaling(prober, under.scaling), 100 * mean);
  finding.observed = fmt::format("they do so in {} of {}", count_text(ups), count_text(draws));
  status.findings.push_back(std::move(finding));
}

}  // namespace sraudit::quantiser
