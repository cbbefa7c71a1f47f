#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <sraudit/properties/arithmetic/measures.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/run/budgets.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

using Indices = std::vector<std::size_t>;

constexpr std::uint64_t draws(int log2) { return std::uint64_t{1} << log2; }

class Sampler {
 public:
  Sampler(OperationState& state, Indices open)
      : state_(state),
        as_cast_(state.view.session()),
        all_(state.trials.all),
        open_(std::move(open)),
        // A few trials that could not be counted get their share of the draws.
        share_(std::min(1.0, 4.0 * static_cast<double>(open_.size()) / static_cast<double>(all_.size()))) {
    std::ranges::stable_sort(open_, {}, [&](std::size_t i) { return all_[i].target.v; });
    cells_.reserve(2 * open_.size());
    for (const std::size_t i : open_) {
      Cell cell = state.view.cell(i, 0);
      cell.draws = all_[i].draws, cell.ups = all_[i].ups;
      add(i, cell);
    }
    wide_ = cells_.size();
  }

  void search() {
    std::map<std::tuple<Region, bool, bool, int>, Indices> families;
    std::map<std::pair<bool, bool>, Indices> plain;
    for (const std::size_t i : open_) {
      const OperandTrial& trial = all_[i];
      const auto reach = static_cast<int>(std::bit_width(std::min<unsigned>(std::abs(trial.distance), 64)));
      families[{trial.target.region, trial.target.negative, trial.subtracts, trial.distance < 0 ? -reach : reach}]
          .push_back(i);
      if (kind_of_result(trial) == ResultKind::normal) plain[{trial.target.negative, trial.subtracts}].push_back(i);
    }
    if (plain.empty()) plain[{}] = open_;
    const std::uint64_t each = scaled(draws(24)) / (families.size() * 8);
    for (const auto& [key, family] : families) {
      for (const double v : {0.0, 0x1.ep-11, 0x1.ep-7, 0.27, 0.73, 1 - 0x1.ep-7, 1 - 0x1.ep-11, 1.0})
        want(nearest(family, v), std::min(each, draws(18)));
    }
    // A kernel of k bits has a dead zone just inside each end of the gap, and a sticky bit shows at the very ends.
    for (const auto& [key, family] : plain) {
      for (int depth = 2; depth <= 16; ++depth) {
        const double v = depth == 16 ? 0 : std::ldexp(0.97, -depth);
        for (const double end : {v, 1 - v}) want(nearest(family, end), scaled(draws(std::clamp(depth + 4, 14, 19))));
      }
    }
    const std::size_t first_deep = cells_.size();
    auto family = plain.begin();
    for (int place = 0; place < deep_places;
         ++place, family = std::next(family) == plain.end() ? plain.begin() : ++family)
      want(nearest(family->second, (place + 0.5) / deep_places), deep_draws());
    draw(as_cast_, cells_);
    state_bound(std::span(cells_).subspan(first_deep));
    race(as_cast_, cells_);
  }

  /// Confirms the clearest suspect of each kind of result.
  void settle() {
    for (std::size_t k = 0; k < cells_.size(); ++k) {
      OperandTrial& trial = all_[owners_[k]];
      if (k < wide_) trial.draws = trial.ups = 0;
      state_.enter(owners_[k], cells_[k]);
    }
    for (const ResultKind kind : result_kinds) {
      for (const std::size_t k : clearest_suspects(kind)) {
        if (refutes(owners_[k], cells_[k])) break;
      }
    }
  }

 private:
  static constexpr int deep_places = 8;

  std::uint64_t scaled(std::uint64_t standard) const {
    return std::max<std::uint64_t>(static_cast<std::uint64_t>(share_ * static_cast<double>(as_cast_.scaled(standard))),
                                   64);
  }

  /// Up to three cells: evident ones first, then those that take the fewest draws to confirm, then the simplest.
  Indices clearest_suspects(ResultKind kind) const {
    std::vector<std::tuple<bool, int, Intricacy, std::size_t>> ranked;
    for (std::size_t k = 0; k < cells_.size(); ++k) {
      const OperandTrial& trial = all_[owners_[k]];
      if (kind_of_result(trial) != kind || trial.stray || cells_[k].score() < suspicious_cell) continue;
      ranked.emplace_back(cells_[k].score() < evident_score, -std::min(std::ilogb(rate_of(cells_[k])) / 2, -2),
                          state_.intricacy(owners_[k]), k);
    }
    std::ranges::sort(ranked);
    Indices clearest(std::min<std::size_t>(ranked.size(), 3));
    for (std::size_t i = 0; i < clearest.size(); ++i) clearest[i] = std::get<3>(ranked[i]);
    return clearest;
  }

  double bound_level() const { return std::log(as_cast_.options.alpha / deep_places); }

  std::uint64_t deep_draws() const {
    const auto& certify = state_.session.options.certify;
    const double needed = certify ? stats::draws_to_bound(0.5, certify->to_double(), bound_level()) : 0;
    const std::uint64_t most = as_cast_.remaining() / 2 / deep_places;
    return std::max(scaled(draws(21)), needed > static_cast<double>(most) ? 0 : static_cast<std::uint64_t>(needed));
  }

  void add(std::size_t trial, const Cell& cell) { owners_.push_back(trial), cells_.push_back(cell); }
  void want(std::size_t trial, std::uint64_t count) { add(trial, state_.view.cell(trial, count)); }

  std::size_t nearest(const Indices& sorted, double v) const {
    const auto position = [&](std::size_t i) { return all_[i].target.v; };
    // Toward the nearer end of the gap, which is the side on which a dead zone lies.
    auto found = std::ranges::lower_bound(sorted, to_fixed(v), {}, position);
    if (found == sorted.end() || (v < 0.5 && found != sorted.begin() && position(*found) != to_fixed(v))) --found;
    return *found;
  }

  void state_bound(std::span<const Cell> deep) {
    RuledOut bound{fmt::format("{} results across the gap", deep.size()), 0, deep.front().draws};
    for (const Cell& cell : deep) {
      const double due = to_double(state_.reference(all_[owners_[&cell - cells_.data()]]));
      const stats::Interval seen = stats::clopper_pearson(cell.ups, cell.draws, bound_level());
      bound.bias = std::max({bound.bias, seen.high - due, due - seen.low});
    }
    state_.session.ruled_out = {bound};
    if (const auto& certify = state_.session.options.certify; certify && bound.bias > certify->to_double())
      state_.session.status(CheckId::probability).unresolved = "the bias was not bounded by --certify: raise --budget";
  }

  bool refutes(std::size_t i, const Cell& suspect) {
    if (const Randomness& random = as_cast_.signature.randomness;
        random.has_words() && random.bits <= enumerable_bits && as_cast_.remaining() >> random.bits > 4) {
      all_[i].counted = count_every_word(as_cast_, suspect.probe).up;
      if (state_.looks_wrong(i)) state_.refuting.push_back(state_.measure(i, *all_[i].counted));
      return state_.looks_wrong(i);
    }
    // Once the verdict is settled, more findings are worth only a few draws.
    const bool is_first = state_.refuting.empty();
    const std::uint64_t most =
        is_first ? as_cast_.remaining() / 2 : std::min(as_cast_.scaled(draws(22)), as_cast_.remaining() / 4);
    const Confirmation result = confirm(as_cast_, suspect, rate_of(suspect), most);
    if (result.open && suspect.score() >= evident_score && is_first) {
      state_.session.status(CheckId::probability).unresolved = unsettled_text(state_.operation.name(all_[i].operands));
    }
    if (!result.refuting || all_[i].stray) return false;
    const Sample& sample = *result.refuting->sample;
    state_.enter(i, {.draws = sample.draws, .ups = sample.ups});
    state_.refuting.push_back(state_.measure(i, result.refuting->up, sample));
    return true;
  }

  OperationState& state_;
  Session& as_cast_;
  std::vector<OperandTrial>& all_;
  Indices open_;
  double share_;
  /// Each cell's trial. The first `wide_` cells start with the draws that their trials had.
  std::vector<Cell> cells_;
  Indices owners_;
  std::size_t wide_ = 0;
};

void sample_mean(OperationState& state) {
  Session& as_cast = state.view.session();
  const std::vector<std::uint32_t>& gap = state.trials.even_gap;
  Measurement due;
  for (const std::uint32_t i : gap) {
    const Measurement one = state.measure(i, state.reference(state.trials.all[i]));
    due.up += one.up / std::ssize(gap);
    due.bias += one.bias / std::ssize(gap);
  }
  Cell cell = state.view.even_gap_cell(as_cast.scaled(draws(21), 1024));
  draw(as_cast, {&cell, 1});
  Measurement mean = cell.measurement(as_cast, std::log(as_cast.options.alpha));
  if (cell.score() >= suspicious_cell) {
    const Confirmation result = confirm(as_cast, cell, rate_of(cell), as_cast.remaining() / 4);
    state.mean_refuted = result.refuting.has_value();
    mean = result.refuting.value_or(mean);
    if (result.open && cell.score() >= evident_score)
      state.session.status(CheckId::mean_bias).unresolved = unsettled_text("the mean");
  }
  state.mean = {.up = mean.up, .error = mean.up - due.up, .bias = mean.up - due.up + due.bias, .sample = mean.sample};
}

/// Where a trial fails, samples it and its mirror afresh.
void compare_signs(OperationState& state) {
  Session& as_cast = state.view.session();
  for (const Measurement& failed : state.refuting) {
    const auto twin = state.trials.all[failed.index].mirror;
    const std::uint64_t size = failed.sample ? 8 * failed.sample->draws : 0;
    if (!twin || size == 0 || state.asymmetry || size > std::min(as_cast.scaled(draws(22)), as_cast.remaining() / 4))
      continue;
    std::array cells{state.view.cell(failed.index, size), state.view.cell(*twin, size)};
    draw(as_cast, cells);
    const double level = as_cast.alarms.spend() - std::numbers::ln2;
    const auto measured = [&](std::size_t trial, const Cell& cell) {
      return state.measure(trial, to_fixed(cell.frequency()), cell.measurement(as_cast, level).sample);
    };
    const Asymmetry pair{measured(failed.index, cells[0]), measured(*twin, cells[1])};
    const auto width = [](const Measurement& one) {
      return std::max(one.sample->interval.high - to_double(one.up), to_double(one.up) - one.sample->interval.low);
    };
    const Fixed apart = pair.difference() - to_fixed(width(pair.one) + width(pair.other));
    if (apart > 0 && !cells[0].astray && !cells[1].astray &&
        state.session.reference.tolerance.doubled().exceeded_by(apart))
      state.asymmetry = pair;
  }
}

}  // namespace

Measurement OperationState::measure(std::size_t trial, Fixed up, std::optional<Sample> sample) const {
  const OperandTrial& own = trials.all[trial];
  Fixed bias = up - own.target.v;
  if (operation.reading.first.steps != 0) {
    // A declared first rounding may have moved the result to another gap.
    const Target exact = operation.target(evaluate(operation.op(), operation.values(own.operands)));
    bias = up - exact.v + std::clamp<Fixed>(static_cast<Fixed>(own.target.floor) - exact.floor, -64, 64) * certain;
  }
  return {0, trial, up, up - reference(own), bias, sample};
}

bool OperationState::looks_wrong(std::size_t trial) const {
  const OperandTrial& own = trials.all[trial];
  if (!own.target.inexact()) return false;
  const Tolerance& tolerance = session.reference.tolerance;
  if (own.counted) return tolerance.exceeded_by(*own.counted - reference(own));
  return stats::surprise(own.ups, own.draws, tolerance.around(reference(own))) >= evident_score;
}

void OperationState::enter(std::size_t trial, const Cell& cell) const {
  trials.all[trial].draws += cell.draws;
  trials.all[trial].ups += cell.ups;
}

void run_every_trial(OperationState& state) {
  Session& as_cast = state.view.session();
  const std::vector<OperandTrial>& all = state.trials.all;
  const std::uint64_t each = std::max<std::uint64_t>(as_cast.scaled(draws(22)) / all.size(), 16);
  std::vector<Cell> cells(all.size());
  Indices fixed;
  for (std::size_t i = 0; i < all.size(); ++i) {
    cells[i] = state.view.cell(i, each);
    if (!all[i].target.inexact()) fixed.push_back(i);
  }
  // A representable result may move for one draw in 2^16 or fewer, and so may a special one.
  for (int turn = 0; turn < 64 && !fixed.empty(); ++turn)
    cells[fixed[as_cast.random.below(fixed.size())]].wanted += as_cast.scaled(draws(16));
  draw(as_cast, cells);
  for (std::size_t i = 0; i < all.size(); ++i) state.enter(i, cells[i]);
  if (!as_cast.signature.randomness.has_words()) return;

  std::vector<Probe> probes(cells.size());
  std::ranges::transform(cells, probes.begin(), &Cell::probe);
  const std::uint64_t ones = low_mask(as_cast.signature.randomness.bits);
  for (const std::uint64_t word : {std::uint64_t{0}, ones, ones / 2, ones - ones / 2})
    as_cast.observe(probes, std::vector(probes.size(), word));
}

void sample_trials(OperationState& state) {
  const bool is_independent = state.view.session().independence.is_full();
  Indices open;
  for (std::size_t i = 0; i < state.trials.all.size(); ++i) {
    const OperandTrial& trial = state.trials.all[i];
    if (trial.target.inexact() && !trial.counted && !trial.stray) open.push_back(i);
  }
  if (!open.empty()) {
    state.evidence = Evidence::sampled;
    Sampler sampler(state, std::move(open));
    if (is_independent) sampler.search();
    sampler.settle();
  }
  if (!is_independent) return;
  if (!state.mean && !state.trials.even_gap.empty()) sample_mean(state);
  compare_signs(state);
}

}  // namespace sraudit
