#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/arithmetic/measures.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/sampling/sampler.hpp>
#include <utility>

namespace sraudit {
namespace {

using Indices = std::vector<std::size_t>;

constexpr std::uint64_t draws(int log2) { return std::uint64_t{1} << log2; }

const OperandTrial& add_draws(std::vector<OperandTrial>& all, const Cell& cell) {
  OperandTrial& trial = all[cell.probe.x];
  trial.draws += cell.draws;
  trial.ups += cell.ups;
  return trial;
}

class TrialSearch final : public Search {
 public:
  TrialSearch(OperationState& state, Indices open)
      : Search(state.prober),
        state_(state),
        all_(state.trials.all),
        open_(std::move(open)),
        // A few trials that could not be counted get their share of the draws.
        share_(std::min(1.0, 4.0 * static_cast<double>(open_.size()) / static_cast<double>(all_.size()))) {
    std::ranges::stable_sort(open_, {}, [&](std::size_t i) { return all_[i].target.v; });
    cells_.reserve(2 * open_.size());
    for (const std::size_t i : open_) {
      Cell& cell = cells_.emplace_back(state.cell(i, 0));
      cell.draws = std::exchange(all_[i].draws, 0), cell.ups = std::exchange(all_[i].ups, 0);
    }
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
    draw(state_.prober, cells_);
    state_bound(std::span(cells_).subspan(first_deep));
    race(cells_);
  }

  /// Confirms the clearest suspect of each kind of result.
  void settle_kinds() {
    std::map<ResultKind, std::vector<const Cell*>> suspects;
    for (const Cell& cell : cells_) {
      const OperandTrial& trial = add_draws(all_, cell);
      if (!trial.stray && cell.score() >= suspicious_cell) suspects[kind_of_result(trial)].push_back(&cell);
    }
    for (const auto& [kind, cells] : suspects) settle(cells);
    const auto home = state_.cases.home;
    if (home && !state_.card.ruled_out.empty() &&
        std::ranges::count(open_, state_.cases.near(*home, pooled_position).x) > 0) {
      if (const auto pool = test_pool()) state_.card.ruled_out.push_back(*pool);
    }
    for (const Asymmetry& pair : compare_signs()) {
      if (!state_.asymmetry && !all_[pair.one.index].stray && !all_[pair.other.index].stray) state_.asymmetry = pair;
    }
  }

  void sample_mean() {
    const OperationCases& cases = state_.cases;
    const Probe first = cases.numbered(cases.trials.even_gap.at(1));
    Cell cell{first, true, cases.reference.mean_tolerance.around(-cases.measure(first, true, 0, {}).error),
              state_.prober.scaled(draws(21), 1024)};
    draw(state_.prober, {&cell, 1});
    state_.mean = cell.measurement(cases, std::log(cases.options.alpha));
    settle_means({cell});
  }

 private:
  static constexpr int deep_places = 8;

  std::uint64_t scaled(std::uint64_t standard) const {
    return std::max<std::uint64_t>(
        static_cast<std::uint64_t>(share_ * static_cast<double>(state_.prober.scaled(standard))), 64);
  }

  double bound_level() const { return std::log(state_.prober.options.alpha / deep_places); }

  std::uint64_t deep_draws() const {
    const auto& certify = state_.cases.options.certify;
    const double needed = certify ? stats::draws_to_bound(0.5, certify->to_double(), bound_level()) : 0;
    const std::uint64_t most = state_.prober.remaining() / 2 / deep_places;
    return std::max(scaled(draws(21)), needed > static_cast<double>(most) ? 0 : static_cast<std::uint64_t>(needed));
  }

  void want(std::size_t trial, std::uint64_t count) { cells_.push_back(state_.cell(trial, count)); }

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
      bound.bias = std::max(bound.bias, reach(error_bounds(cell.measurement(state_.cases, bound_level()))));
    }
    bound.bias += state_.cases.reference.tolerance.luck(0.5);
    state_.card.ruled_out = {bound};
    if (const auto& certify = state_.cases.options.certify; certify && bound.bias > certify->to_double())
      state_.card[CheckId::probability].unresolved = "the bias was not bounded by --certify: raise --budget";
  }

  int intricacy(const Cell& cell) const override {
    const auto [region, distance, negative, digits, operands] = state_.cases.intricacy(cell.probe.x);
    return (2 * distance + (negative ? 1 : 0)) * 1024 + std::min(digits, 1023);
  }

  std::optional<bool> count(const Cell& suspect) override {
    const Randomness& random = state_.cases.signature.randomness;
    if (!random.has_words() || random.bits > enumerable_bits || state_.prober.remaining() >> random.bits <= 4)
      return std::nullopt;
    const std::size_t i = suspect.probe.x;
    all_[i].counted = count_every_word(state_.prober, suspect.probe).up;
    if (state_.looks_wrong(i)) state_.refuting.push_back(state_.cases.measure(i, *all_[i].counted));
    return state_.looks_wrong(i);
  }

  bool keep(const Refutation& refuted) override {
    if (refuted.fresh.whole_gap) {
      state_.mean = measurement(refuted);
      return state_.mean_refuted = true;
    }
    if (add_draws(all_, refuted.fresh).stray) return false;
    state_.refuting.push_back(measurement(refuted));
    return true;
  }

  OperationState& state_;
  std::vector<OperandTrial>& all_;
  Indices open_;
  double share_;
  /// Those of the open trials come first, and hold the draws that they had.
  std::vector<Cell> cells_;
};

}  // namespace

bool OperationState::looks_wrong(std::size_t trial) const {
  const OperandTrial& own = trials.all[trial];
  if (!own.target.inexact()) return false;
  const Tolerance& tolerance = cases.reference.tolerance;
  if (own.counted) return tolerance.exceeded_by(*own.counted - cases.due(own));
  return stats::surprise(own.ups, own.draws, tolerance.around(cases.due(own))) >= promoted_cell;
}

void run_every_trial(OperationState& state) {
  const std::vector<OperandTrial>& all = state.trials.all;
  const std::uint64_t each = std::max<std::uint64_t>(state.prober.scaled(draws(22)) / all.size(), 16);
  std::vector<Cell> cells(all.size());
  Indices fixed;
  for (std::size_t i = 0; i < all.size(); ++i) {
    cells[i] = state.cell(i, each);
    if (!all[i].target.inexact()) fixed.push_back(i);
  }
  // A representable result may move for one draw in 2^16 or fewer, and so may a special one.
  for (int turn = 0; turn < 64 && !fixed.empty(); ++turn)
    cells[fixed[state.prober.random.below(fixed.size())]].wanted += state.prober.scaled(draws(16));
  draw(state.prober, cells);
  for (const Cell& cell : cells) add_draws(state.trials.all, cell);
  if (!state.prober.signature.randomness.has_words()) return;

  const std::vector<Probe> probes = state.cases.every_probe();
  const std::uint64_t ones = low_mask(state.prober.signature.randomness.bits);
  for (const std::uint64_t word : {std::uint64_t{0}, ones, ones / 2, ones - ones / 2})
    state.prober.observe(probes, std::vector(probes.size(), word));
}

void sample_trials(OperationState& state) {
  // The first look came before any dependence was known.
  for (OperandTrial& trial : state.trials.all) {
    if (!state.card[CheckId::lanes].failed() || state.prober.is_independent() || trial.draws == 0) continue;
    const std::uint64_t draws = trial.draws / cost_of_draw(state.prober) + 1;
    trial.ups = (trial.ups * draws + trial.draws / 2) / trial.draws, trial.draws = draws;
  }
  const bool is_independent = state.prober.can_bound();
  Indices open;
  for (std::size_t i = 0; i < state.trials.all.size(); ++i) {
    const OperandTrial& trial = state.trials.all[i];
    if (trial.target.inexact() && !trial.counted && !trial.stray) open.push_back(i);
  }
  const bool has_open = !open.empty();
  if (has_open) state.evidence = Evidence::sampled;
  TrialSearch search(state, std::move(open));
  if (has_open && is_independent) search.search();
  search.settle_kinds();
  if (is_independent && !state.mean && !state.trials.even_gap.empty()) search.sample_mean();
}

}  // namespace sraudit
