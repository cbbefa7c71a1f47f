#include <sraudit/properties/cast/survey.hpp>

#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/properties/cast/counted_audit.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/sampling/bounds.hpp>
#include <sraudit/properties/sampling/search.hpp>

namespace sraudit {
namespace {

double slack_of(const Behaviour& behaviour) { return behaviour.is_exact() ? 0 : to_double(Behaviour::leeway); }

class Survey final : public Search {
 public:
  explicit Survey(CastSession& session)
      : Search(session), session_(session), cast_(session.cast), ledger_(session.ledger) {}

  /// Confirms the clearest suspects of each region and sign, and marks the stretches that look like them.
  void settle_regions(const std::vector<Cell>& cells) {
    std::map<std::tuple<Region, bool, bool>, std::vector<const Cell*>> groups;
    for (const Cell& cell : cells) {
      const Stretch& in = cast_.of(cell.probe);
      if (cell.score() >= suspicious_cell) groups[{in.region, cell.astray, in.negative}].push_back(&cell);
    }
    for (const auto& [key, group] : groups) {
      if (!settle(group)) continue;
      for (const Cell* cell : group) {
        Record& record = ledger_[cell->probe.stretch];
        record.suspected = record.suspected || (cell->score() >= promoted_cell && !cell->astray);
      }
    }
  }

  /// Stretches that are off in another way than the confirmed ones need a witness of their own.
  void settle_other_causes(const std::vector<Cell>& cells) {
    std::vector<std::size_t> suspected = session_.inexact();
    std::erase_if(suspected, [&](std::size_t stretch) { return !ledger_[stretch].suspected; });
    for (const Explained& group : explain(session_, suspected)) {
      if (choose_witness(session_, group.stretches, &Record::worst, session_.reference.tolerance)) continue;
      const std::set own(group.stretches.begin(), group.stretches.end());
      std::vector<const Cell*> suspects;
      for (const Cell& cell : cells) {
        if (own.contains(cell.probe.stretch) && !cell.astray && cell.score() >= promoted_cell)
          suspects.push_back(&cell);
      }
      settle(suspects);
    }
  }

  /// Confirms the means of gaps: those that were searched, and those around the inputs that failed.
  void settle_gaps(std::vector<Cell> gaps) {
    const std::size_t searched = gaps.size();
    for (const Measurement& failed : failures_) {
      const Stretch& in = cast_[failed.stretch];
      if (in.gap_of(failed.index) >= in.whole_gaps()) continue;
      gaps.push_back(gap_cell(
          session_, failed.stretch, in.gap_of(failed.index),
          session_.scaled(
              std::uint64_t{1} << (magnitude(failed.error) < certain / 32 && gaps.size() < searched + 2 ? 21 : 16),
              1024)));
    }
    draw(session_, gaps);
    settle_means(std::move(gaps));
  }

  /// Keeps, for each stretch, the named behaviours and the plain faults that its draws agree with.
  void narrow(std::span<const std::size_t> stretches, const std::vector<Cell>& cells) {
    const auto home = session_.home ? ledger_[*session_.home].fitting : std::nullopt;
    std::set<std::uint16_t> candidates;
    if (home) candidates.insert(home->begin(), home->end());
    for (std::size_t index = 0; index < session_.behaviours.size() && !failures_.empty(); ++index) {
      if (session_.behaviours[index].is_plain_fault()) candidates.insert(static_cast<std::uint16_t>(index));
    }
    for (const std::size_t stretch : stretches) {
      Record& record = ledger_[stretch];
      if (cast_[stretch].inexact() && record.counted == 0) record.fitting.emplace(candidates.begin(), candidates.end());
    }
    // Those with the most draws are last, and leave the fewest behaviours to try on the rest.
    for (const Cell& cell : cells | std::views::reverse) {
      const Stretch& in = cast_.of(cell.probe);
      if (cell.astray || !in.inexact() || (cell.draws < 256 && failures_.empty())) continue;
      ledger_.narrow(cell.probe.stretch, [&](const Behaviour& behaviour) {
        const double up = to_double(behaviour.probability(in, cell.probe.index));
        const double slack = slack_of(behaviour);
        return stats::surprise(cell.ups, cell.draws, {up - slack, up + slack}) < evident_cell;
      });
    }
    for (const Measurement& failed : failures_) {
      if (!failed.sample || ledger_[failed.stretch].stray) continue;
      ledger_.narrow(failed.stretch, [&](const Behaviour& behaviour) {
        const double up = to_double(behaviour.probability(cast_[failed.stretch], failed.index));
        return up >= failed.sample->interval.low - slack_of(behaviour) &&
               up <= failed.sample->interval.high + slack_of(behaviour);
      });
    }
    // The naming looked at ties and dead zones that the survey did not, so where it still stands it decides.
    if (!home) return;
    auto& fitting = *ledger_[*session_.home].fitting;
    const auto was_named = [&](std::uint16_t behaviour) { return std::ranges::binary_search(*home, behaviour); };
    if (std::ranges::any_of(fitting, was_named)) std::erase_if(fitting, std::not_fn(was_named));
  }

  /// An error that took many draws to show was seen where the search happened to look. So the other binades that drop
  /// as many bits are sampled together, at the same place in the gap, and share the fault if they err as much.
  void widen(std::span<const std::size_t> stretches) {
    const auto failed = std::ranges::find_if(
        failures_, [&](const Measurement& one) { return one.sample && cast_[one.stretch].whole_gaps() > 0; });
    if (failed == failures_.end() || failed->sample->draws > session_.remaining() / 2) return;
    const Stretch& own = cast_[failed->stretch];
    const Cell witness = Cell::of(session_, cast_.probe(failed->stretch, failed->index), 0);
    std::vector<Cell> cells;
    for (const std::size_t stretch : stretches) {
      const Stretch& in = cast_[stretch];
      if (in.whole_gaps() > 0 && in.dropped == own.dropped && !ledger_[stretch].suspected && !ledger_[stretch].stray)
        cells.push_back({cast_.probe(stretch, witness.probe.at.remainder), false, witness.allowed});
    }
    if (cells.empty() || session_.reference.rule) return;
    for (Cell& cell : cells) cell.wanted = failed->sample->draws / cells.size();
    draw(session_, cells);
    const Cell all = pooled(cells);
    const stats::Interval seen = failed->sample->interval;
    if (all.score() < suspicious_cell || all.frequency() < seen.low || all.frequency() > seen.high) return;
    for (const Cell& cell : cells) {
      ledger_[cell.probe.stretch].suspected = true;
      ledger_[cell.probe.stretch].fitting = ledger_[failed->stretch].fitting;
    }
  }

  /// A named rule says just where it breaks the tolerance, which may be too near a gap's end for the search to see.
  void confirm_named_rule() {
    const auto& fitting = *ledger_[*session_.home].fitting;
    if (fitting.empty() || breaks(ledger_[*session_.home].worst, session_.reference.tolerance)) return;
    const auto [cell, rate] =
        most_telling(session_, session_.behaviours[fitting.front()], session_.reference.tolerance);
    // Below this rate the error is the tolerance itself, but for rounding.
    if (rate < 0x1p-50) return;
    if (const auto refuted = confirm(CheckId::probability, cell, rate, session_.remaining() / 4 * 3, true))
      ledger_.record(measurement(*refuted));
  }

  /// A named rule's mean is known exactly, where sampling it would take far too long. It counts once fresh draws
  /// show that the kernel leaves the reference where that rule does.
  /// Returns whether it failed the kernel.
  bool derive_mean(std::span<const Cell> calls) {
    const auto& fitting = *ledger_[*session_.home].fitting;
    const auto fits = [&](std::size_t stretch) { return ledger_[stretch].fits(fitting.front()); };
    if (fitting.empty() || calls.empty() || !std::ranges::all_of(session_.inexact(cast_[*session_.home].region), fits))
      return false;
    const Behaviour& behaviour = session_.behaviours[fitting.front()];
    if (!behaviour.is_stochastic_rule()) return false;
    const Measurement mean = derived_mean(session_, *session_.home, behaviour);
    if (const Cell all = pooled(calls);
        stats::surprise(all.ups, all.draws, {to_double(mean.up), to_double(mean.up)}) > promoted_cell) {
      ledger_.narrow(*session_.home, [](const Behaviour&) { return false; });
      return false;
    }
    if (!session_.reference.mean_tolerance.exceeded_by(mean.error)) return false;
    // Where the mean is held to less than single inputs are, no input need have failed.
    const bool has_failed =
        choose_witness(session_, session_.inexact(), &Record::worst, session_.reference.tolerance).has_value();
    const auto [cell, rate] = most_telling(session_, behaviour, Tolerance(0));
    const bool is_stricter = !session_.reference.tolerance.exceeded_by(mean.error);
    const bool fails = has_failed || (is_stricter && rate > 0 &&
                                      confirm(CheckId::mean_bias, cell, rate, session_.remaining() / 4, true));
    if (fails) ledger_.record_gap(mean);
    return fails;
  }

 private:
  int intricacy(const Cell& cell) const override { return std::abs(cast_.of(cell.probe).exponent); }

  std::optional<bool> count(const Cell& suspect) override {
    const Randomness& randomness = session_.signature.randomness;
    if (!randomness.has_words() || randomness.bits > enumerable_bits) return std::nullopt;
    const Count count = count_every_word(session_, suspect.probe);
    const auto mirror = cast_.mirror(suspect.probe);
    enter(session_, suspect.probe, count, mirror ? std::optional(count_every_word(session_, *mirror)) : std::nullopt);
    const Measurement exact = ledger_.measure(suspect.probe.stretch, suspect.probe.index, count.up);
    const bool is_wrong = session_.reference.tolerance.exceeded_by(exact.error);
    if (is_wrong) failures_.push_back(exact);
    return is_wrong;
  }

  bool keep(const Refutation& refuted) override {
    const Measurement seen = measurement(refuted);
    if (refuted.fresh.whole_gap) return ledger_.record_gap(seen), true;
    if (failures_.empty() && !refuted.fresh.astray && !are_draws_independent(seen)) return false;
    ledger_.record(seen, refuted.fresh.astray);
    failures_.push_back(seen);
    return true;
  }

  /// The first failure decides the verdict, so the draws behind it are tested where they were made. The kernel is wrong
  /// either way, so the failure stands if that cannot be paid for.
  bool are_draws_independent(const Measurement& failure) try {
    return test_independence_in(session_, failure.stretch);
  } catch (const OutOfBudget&) {
    ledger_.record(failure);
    throw;
  }

  CastSession& session_;
  const Cast& cast_;
  Ledger& ledger_;
  std::vector<Measurement> failures_;
};

}  // namespace

void survey(CastSession& session, std::span<const std::size_t> stretches) {
  SurveyPlan plan = plan_survey(session, stretches);
  const Independence relied_on = session.independence();
  const bool independent = session.can_bound();
  if (!independent) plan.ladder.clear(), plan.deep.clear(), plan.calls.clear();

  std::vector<Cell> cells;
  for (std::vector<Cell>* part : {&plan.wide, &plan.each, &plan.ladder, &plan.deep}) {
    draw(session, *part);
    std::ranges::copy_if(*part, std::back_inserter(cells),
                         [](const Cell& cell) { return cell.probe.up != cell.probe.down; });
    if (part == &plan.wide) session.card.cover(stray_checks, Evidence::sampled);
  }
  std::erase_if(cells, [&](const Cell& cell) { return !session.cast.of(cell.probe).in_range(); });
  draw(session, plan.calls);
  if (!plan.calls.empty()) cells.push_back(pooled(plan.calls));
  Survey survey(session);
  if (independent) survey.race(cells);

  const auto gaps = std::ranges::stable_partition(cells, [](const Cell& cell) { return !cell.whole_gap; });
  const std::vector<Cell> gap_cells(gaps.begin(), gaps.end());
  cells.erase(gaps.begin(), gaps.end());
  survey.settle_regions(cells);
  const bool is_home_sampled = session.home && std::ranges::binary_search(stretches, *session.home) &&
                               session.ledger[*session.home].counted == 0 && !session.ledger[*session.home].stray;
  const std::optional<RuledOut> pool = is_home_sampled ? survey.test_pool() : std::nullopt;
  // A failure has led to a dependence in its binade, so the draws must be taken again.
  if (session.independence() != relied_on) return sraudit::survey(session, stretches);
  for (const auto& [one, other] : survey.compare_signs()) session.ledger.compare(one, other);
  survey.narrow(stretches, cells);
  survey.settle_other_causes(cells);
  if (!independent) return survey.settle_gaps(gap_cells);
  if (session.naming) survey.confirm_named_rule();
  if (!session.naming || !survey.derive_mean(plan.calls)) survey.settle_gaps(gap_cells);
  survey.widen(stretches);
  state_bounds(session, plan);
  if (pool) session.card.ruled_out.push_back(*pool);
}

}  // namespace sraudit
