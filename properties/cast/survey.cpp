#include <sraudit/properties/cast/survey.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/sampling/bounds.hpp>

namespace sraudit {
namespace {

double slack_of(const Behaviour& behaviour) { return behaviour.is_exact() ? 0 : to_double(Behaviour::leeway); }

class Survey {
 public:
  explicit Survey(Session& session) : session_(session), cast_(session.cast), ledger_(session.ledger) {}

  /// Confirms the clearest suspects of each region and sign, and marks the stretches that look like them.
  void settle(const std::vector<Cell>& cells) {
    std::map<std::tuple<Region, bool, bool>, std::vector<const Cell*>> groups;
    for (const Cell& cell : cells) {
      const Stretch& in = cast_.of(cell.probe);
      if (cell.score() >= suspicious_cell) groups[{in.region, cell.astray, in.negative}].push_back(&cell);
    }
    for (auto& [key, group] : groups) {
      std::ranges::stable_sort(group, std::greater(), [&](const Cell* cell) {
        // Of those that are quick to confirm, the largest error is taken. Sizes within a factor of two count as
        // equal, so that the simpler input is.
        const double error = excess_of(*cell) * (1 - std::sqrt(suspicious_cell / cell->score()));
        return std::tuple(cell->score() >= promoted_cell, std::min(std::ilogb(rate_of(*cell)), -12), std::ilogb(error),
                          -std::abs(cast_.of(cell->probe).exponent), rate_of(*cell));
      });
      if (!confirm_one(group)) continue;
      for (const Cell* cell : group) {
        Record& record = ledger_[cell->probe.stretch];
        record.suspected = record.suspected || (cell->score() >= promoted_cell && !cell->astray);
      }
    }
  }

  /// The same for the means of gaps: those that were searched, and those around the inputs that failed.
  void settle_means(std::vector<Cell> gaps) {
    const std::size_t searched = gaps.size();
    for (const Measurement& failed : failures_) {
      const Stretch& in = cast_[failed.stretch];
      if (in.gap_of(failed.index) >= in.whole_gaps()) continue;
      gaps.push_back(Cell::of_gap(
          session_, failed.stretch, in.gap_of(failed.index),
          session_.scaled(
              std::uint64_t{1} << (magnitude(failed.error) < certain / 32 && gaps.size() < searched + 2 ? 21 : 16),
              1024)));
    }
    draw(session_, gaps);
    std::erase_if(gaps, [](const Cell& cell) { return cell.score() < suspicious_cell; });
    std::ranges::stable_sort(
        gaps, {}, [&](const Cell& cell) { return std::pair(cast_.of(cell.probe).region, -std::ilogb(rate_of(cell))); });
    for (std::size_t i = 0; i < std::min<std::size_t>(gaps.size(), 3); ++i) {
      const Confirmation result = confirm(session_, gaps[i], rate_of(gaps[i]), session_.remaining() / 2);
      if (result.refuting) return ledger_.record_gap(*result.refuting);
      if (result.open && gaps[i].score() >= promoted_cell) leave_open(CheckId::mean_bias, gaps[i]);
    }
  }

  /// Where x fails, samples x and -x afresh.
  void compare_signs() {
    for (const Measurement& failed : failures_) {
      const Probe probe = cast_.probe(failed.stretch, failed.index);
      const auto mirror = cast_.mirror(probe);
      const std::uint64_t size = failed.sample ? 8 * failed.sample->draws : 0;
      if (!mirror || size == 0 || size > std::min(session_.scaled(std::uint64_t{1} << 22), session_.remaining() / 4))
        continue;
      std::array pair{Cell::of(session_, probe, 0), Cell::of(session_, *mirror, 0)};
      if (!session_.independence.calls ||
          !std::ranges::all_of(pair, [&](Cell& cell) { return draw_independent(session_, cell, size); }))
        continue;
      const double level = session_.alarms.spend() - std::numbers::ln2;
      const Measurement one = pair[0].measurement(session_, level);
      const Measurement other = pair[1].measurement(session_, level);
      const auto [one_low, one_high] = error_bounds(one);
      const auto [other_low, other_high] = error_bounds(other);
      const double apart = std::max(one_low - other_high, other_low - one_high);
      if (apart > 0 && session_.reference.tolerance.doubled().exceeded_by(to_fixed(apart))) ledger_.compare(one, other);
    }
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

  /// A named rule says just where it breaks the tolerance, which may be too near a gap's end for the search to see.
  void confirm_named_rule() {
    const auto& fitting = *ledger_[*session_.home].fitting;
    if (fitting.empty() || breaks(ledger_[*session_.home].worst, session_.reference.tolerance)) return;
    const auto [cell, rate] =
        most_telling(session_, session_.behaviours[fitting.front()], session_.reference.tolerance);
    // Below this rate the error is the tolerance itself, but for rounding.
    if (rate < 0x1p-50) return;
    const Confirmation result = confirm(session_, cell, rate, session_.remaining() / 4 * 3);
    if (result.refuting) ledger_.record(*result.refuting);
    if (result.open) leave_open(CheckId::probability, cell);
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
    const Confirmation result = !has_failed && is_stricter && rate > 0
                                    ? confirm(session_, cell, rate, session_.remaining() / 4)
                                    : Confirmation{};
    if (has_failed || result.refuting) ledger_.record_gap(mean);
    if (result.open) leave_open(CheckId::mean_bias, cell);
    return has_failed || result.refuting;
  }

 private:
  bool confirm_one(std::span<const Cell* const> suspects) {
    const Randomness& randomness = session_.signature.randomness;
    for (const Cell* cell : suspects.first(std::min<std::size_t>(suspects.size(), 3))) {
      if (randomness.has_words() && randomness.bits <= enumerable_bits) {
        const Count count = count_every_word(session_, cell->probe);
        const auto mirror = cast_.mirror(cell->probe);
        enter(session_, cell->probe, count, mirror ? std::optional(count_every_word(session_, *mirror)) : std::nullopt);
        const Measurement exact = ledger_.measure(cell->probe.stretch, cell->probe.index, count.up);
        if (!session_.reference.tolerance.exceeded_by(exact.error)) continue;
        failures_.push_back(exact);
        return true;
      }
      // Once the verdict is settled, more findings are worth only a few draws.
      const std::uint64_t most = failures_.empty()
                                     ? session_.remaining() / 4 * 3
                                     : std::min(session_.scaled(std::uint64_t{1} << 22), session_.remaining() / 4);
      const Confirmation result = confirm(session_, *cell, rate_of(*cell), most);
      if (result.refuting && failures_.empty() && !result.astray && !are_draws_independent(*result.refuting))
        return false;
      if (result.refuting) {
        ledger_.record(*result.refuting, result.astray);
        failures_.push_back(*result.refuting);
        return true;
      }
      if (result.open && cell->score() >= promoted_cell) leave_open(CheckId::probability, *cell);
    }
    return false;
  }

  /// The first failure decides the verdict, so the draws behind it are tested where they were made. The kernel is wrong
  /// either way, so the failure stands if that cannot be paid for.
  bool are_draws_independent(const Measurement& failure) try {
    return test_independence_in(session_, failure.stretch);
  } catch (const OutOfBudget&) {
    ledger_.record(failure);
    throw;
  }

  void leave_open(CheckId id, const Cell& cell) {
    if (!session_.status(id).unresolved.empty()) return;
    session_.status(id).unresolved = unsettled_text(name_input(session_, cell.probe));
  }

  Session& session_;
  const Cast& cast_;
  Ledger& ledger_;
  std::vector<Measurement> failures_;
};

}  // namespace

void survey(Session& session, std::span<const std::size_t> stretches) {
  SurveyPlan plan = plan_survey(session, stretches);
  const bool independent = session.independence.is_full();
  if (!independent) plan.ladder.clear(), plan.deep.clear(), plan.calls.clear();

  std::vector<Cell> cells;
  for (std::vector<Cell>* part : {&plan.wide, &plan.each, &plan.ladder, &plan.deep}) {
    draw(session, *part);
    std::ranges::copy_if(*part, std::back_inserter(cells),
                         [](const Cell& cell) { return cell.probe.up != cell.probe.down; });
    if (part == &plan.wide) session.cover(stray_checks, Evidence::sampled);
  }
  std::erase_if(cells, [&](const Cell& cell) { return !session.cast.of(cell.probe).in_range(); });
  draw(session, plan.calls);
  if (!plan.calls.empty()) cells.push_back(pooled(plan.calls));
  if (independent) race(session, cells);

  const auto gaps = std::ranges::stable_partition(cells, [](const Cell& cell) { return !cell.whole_gap; });
  const std::vector<Cell> gap_cells(gaps.begin(), gaps.end());
  cells.erase(gaps.begin(), gaps.end());
  Survey survey(session);
  survey.settle(cells);
  survey.compare_signs();
  survey.narrow(stretches, cells);
  if (!session.independence.is_full()) return survey.settle_means(gap_cells);
  if (session.naming) survey.confirm_named_rule();
  if (!session.naming || !survey.derive_mean(plan.calls)) survey.settle_means(gap_cells);
  state_bounds(session, plan);
}

}  // namespace sraudit
