#include <cmath>
#include <sraudit/properties/arithmetic/measures.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/counting/layout_search.hpp>

namespace sraudit {
namespace {

using Indices = std::vector<std::size_t>;

class Counter {
 public:
  explicit Counter(OperationState& state)
      : state_(state), prober_(state.prober), all_(state.trials.all), word_bits_(prober_.signature.randomness.bits) {}

  /// Runs every word on every trial, if that is affordable.
  bool count_all_words() {
    const std::uint64_t most = std::min(prober_.scaled(std::uint64_t{1} << 25), prober_.remaining() / 2);
    if (state_.cases.options.effort != Effort::complete && Wide{all_.size()} << word_bits_ > most) return false;
    const std::vector<Probe> probes = state_.cases.every_probe();
    std::vector<std::uint64_t> ups(all_.size());
    const bool by_trial = all_.size() >> word_bits_ == 0;
    for (std::uint64_t word = 0; word >> word_bits_ == 0 && !by_trial; ++word) {
      const std::vector<Outcome> outcomes = prober_.observe(probes, std::vector(probes.size(), word));
      for (std::size_t i = 0; i < probes.size(); ++i) ups[i] += outcomes[i] == Outcome::up ? 1 : 0;
    }
    for (std::size_t i = 0; i < all_.size(); ++i) {
      const Fixed share = by_trial ? count_every_word(prober_, probes[i]).up : fixed_share(ups[i], word_bits_);
      if (all_[i].target.inexact()) all_[i].counted = share;
    }
    return true;
  }

  /// The order of the words may change from trial to trial, as it does when an adder takes as many low bits as it
  /// drops. So each layout is tried on the trials that none before it could count.
  void count_by_layouts() {
    Indices pending;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].target.inexact()) pending.push_back(i);
    }
    const std::size_t inexact = pending.size();
    std::uint64_t left = std::min(prober_.scaled(std::uint64_t{1} << 26), prober_.remaining() / 2);
    for (const Layout& layout : state_.layouts) {
      const std::uint64_t cost = pending.size() * cost_by_layout(layout);
      if (pending.empty() || cost > left) continue;
      if (&layout != &state_.layouts.front() && !shows_promise(layout, pending)) continue;
      left -= cost;
      const std::vector<Count> counts = count(layout, pending);
      Indices still;
      for (std::size_t k = 0; k < pending.size(); ++k) {
        OperandTrial& trial = all_[pending[k]];
        const bool is_finer = !trial.counted || !is_anchored(trial) || layout.bits() > trial.layout->bits();
        if ((counts[k].anchored() && is_finer) || (counts[k].regular && !trial.counted))
          trial.counted = counts[k].up, trial.layout = &layout;
        if (!trial.counted || is_doubtful(pending[k])) still.push_back(pending[k]);
      }
      pending = std::move(still);
    }
    const auto irregular =
        std::ranges::count_if(pending, [&](std::size_t i) { return !all_[i].counted && !all_[i].stray; });
    const bool is_orderly = static_cast<std::size_t>(irregular) * 8 < inexact;
    forget([&](const OperandTrial& trial) {
      const double up = to_double(*trial.counted);
      return (!is_orderly && !is_anchored(trial)) ||
             stats::surprise(trial.ups, trial.draws, {up, up}) > 2 * promoted_cell;
    });
  }

  /// A count rests on its layout. Before it fails the kernel, it must hold for words that were not chosen for it.
  void confirm_witnesses() {
    for (const ResultKind kind : result_kinds) {
      for (int refuted = 0; const auto witness = worst_of(kind); ++refuted) {
        if (holds(*witness)) {
          state_.refuting.push_back(state_.cases.measure(*witness, *all_[*witness].counted));
          break;
        }
        forget([&](const OperandTrial& trial) {
          return kind_of_result(trial) == kind && state_.looks_wrong(&trial - all_.data()) &&
                 (refuted > 0 || !is_anchored(trial));
        });
      }
    }
  }

  /// Random words on a few trials, for a fault on words far from the threshold.
  void cross_check_some() {
    for (int turn = 0, checked = 0; turn < 256 && checked < 8; ++turn) {
      const std::size_t i = prober_.random.below(all_.size());
      const OperandTrial& trial = all_[i];
      if (trial.layout == nullptr || trial.stray || state_.looks_wrong(i)) continue;
      ++checked;
      const auto corrected = cross_check(prober_, state_.cases.numbered(i), *trial.layout, *trial.counted,
                                         prober_.scaled(std::uint64_t{1} << 19, 1024));
      if (!corrected) continue;
      const stats::Interval allowed = state_.cell(i, 0).allowed;
      const stats::Interval& seen = corrected->sample->interval;
      if (state_.refuting.empty() && !trial.stray && (seen.low > allowed.high || seen.high < allowed.low))
        state_.refuting.push_back(state_.cases.measure(i, corrected->up, corrected->sample));
      forget([&, layout = trial.layout](const OperandTrial& other) {
        return other.layout == layout && !state_.looks_wrong(&other - all_.data());
      });
    }
  }

  void compare_signs() {
    const auto pair_of = [&](std::size_t i) {
      const std::size_t twin = *all_[i].mirror;
      return Asymmetry{state_.cases.measure(i, *all_[i].counted), state_.cases.measure(twin, *all_[twin].counted)};
    };
    const Tolerance tolerance = state_.cases.reference.tolerance.doubled();
    std::map<std::size_t, Fixed> differences;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      const OperandTrial& trial = all_[i];
      if (!trial.mirror || trial.target.negative) continue;
      const OperandTrial& twin = all_[*trial.mirror];
      if (!trial.counted || !twin.counted || trial.stray || twin.stray) continue;
      if (const Fixed apart = pair_of(i).difference(); tolerance.exceeded_by(apart)) differences[i] = apart;
    }
    const auto witness = witness_among(differences);
    if (witness && holds(*witness) && holds(*all_[*witness].mirror)) state_.asymmetry = pair_of(*witness);
  }

  void measure_mean() {
    const std::vector<std::uint32_t>& gap = state_.trials.even_gap;
    Measurement mean;
    for (const std::uint32_t i : gap) {
      if (all_[i].target.inexact() && !all_[i].counted) return;
      const Measurement one = state_.cases.measure(i, all_[i].counted.value_or(0));
      mean.error += one.error / std::ssize(gap);
      mean.bias += one.bias / std::ssize(gap);
    }
    if (gap.empty()) return;
    state_.mean = mean;
    state_.mean_refuted = state_.cases.reference.mean_tolerance.exceeded_by(mean.error);
  }

 private:
  static bool is_anchored(const OperandTrial& trial) { return *trial.counted > 0 && *trial.counted < certain; }

  /// A count of none or all has not put its layout to the test, and an error of a step or two may be the layout's own.
  bool is_doubtful(std::size_t i) const {
    const OperandTrial& trial = all_[i];
    const Fixed step = trial.layout->unused() == 0 ? 0 : fixed_share(1, trial.layout->bits());
    return state_.looks_wrong(i) &&
           (!is_anchored(trial) || magnitude(*trial.counted - state_.cases.due(trial)) < 2 * step);
  }

  template <class Test>
  void forget(Test is_void) {
    for (OperandTrial& trial : all_) {
      if (trial.layout != nullptr && is_void(trial)) trial.counted.reset(), trial.layout = nullptr;
    }
  }

  std::vector<Count> count(const Layout& layout, const Indices& trials) {
    std::vector<Probe> probes(trials.size());
    std::ranges::transform(trials, probes.begin(), [&](std::size_t i) { return state_.cases.numbered(i); });
    return count_by_layout(prober_, probes, layout);
  }

  bool shows_promise(const Layout& layout, const Indices& pending) {
    Indices some;
    for (std::size_t k = 0; k < pending.size(); k += pending.size() / prober_.scaled(512, 64) + 1)
      some.push_back(pending[k]);
    return std::ranges::any_of(count(layout, some), &Count::anchored);
  }

  /// The simplest of some trials whose error is at least half of the largest.
  std::optional<std::size_t> witness_among(const std::map<std::size_t, Fixed>& errors) const {
    Fixed largest = 0;
    for (const auto& [i, error] : errors) largest = std::max(largest, magnitude(error));
    std::optional<std::size_t> best;
    for (const auto& [i, error] : errors) {
      if (magnitude(error) >= largest / 2 && (!best || state_.cases.intricacy(i) < state_.cases.intricacy(*best)))
        best = i;
    }
    return best;
  }

  std::optional<std::size_t> worst_of(ResultKind kind) const {
    std::map<std::size_t, Fixed> errors;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].counted && !all_[i].stray && kind_of_result(all_[i]) == kind && state_.looks_wrong(i))
        errors[i] = *all_[i].counted - state_.cases.due(all_[i]);
    }
    return witness_among(errors);
  }

  bool holds(std::size_t i) {
    const OperandTrial& trial = all_[i];
    const Probe probe = state_.cases.numbered(i);
    if (trial.layout == nullptr) return true;
    const std::uint64_t most = prober_.scaled(std::uint64_t{1} << 21, 1024);
    if (word_bits_ <= enumerable_bits && most >> word_bits_ != 0)
      return count_every_word(prober_, probe).up == trial.counted;
    // A right kernel would differ from the count on at least this share of the words.
    const double excess =
        to_double(magnitude(*trial.counted - state_.cases.due(trial)) - state_.cases.reference.tolerance.slack());
    if (excess <= 0) return true;
    const double needed = std::ceil(-prober_.card.alarms.spend() / excess);
    const auto is_tested = [&](const OperandTrial& other) {
      return other.layout == trial.layout && is_anchored(other);
    };
    const auto draws = static_cast<std::uint64_t>(std::clamp(needed, 1024.0, static_cast<double>(most)));
    return !cross_check(prober_, probe, *trial.layout, *trial.counted, draws) &&
           (needed <= static_cast<double>(draws) || std::ranges::count_if(all_, is_tested) >= 16);
  }

  OperationState& state_;
  Prober& prober_;
  std::vector<OperandTrial>& all_;
  int word_bits_;
};

/// The declared layout, those that a search finds, and every field that reaches the low end of the word.
void gather_layouts(OperationState& state) {
  const auto add = [&](const Layout& layout) {
    for (const Layout& one : {layout, layout.inverted()}) {
      if (std::ranges::count(state.layouts, one) == 0) state.layouts.push_back(one);
    }
  };
  if (const Layout* declared = state.cases.declared_layout(false)) add(*declared);
  if (!state.cases.options.at) find_layouts(state.prober);
  if (const auto home = state.cases.home; home && state.cases.layouts[*home]) add(*state.cases.layouts[*home]);
  for (const auto& layout : state.cases.layouts) {
    if (layout) add(*layout);
  }
  const int bits = state.cases.signature.randomness.bits;
  for (int high = bits - 1; high >= 0; --high) add(Layout::field(bits, high, 0));
  add(Layout::field(bits, 0, bits - 1));
}

}  // namespace

void count_trials(OperationState& state) {
  Counter counter(state);
  gather_layouts(state);
  const bool has_every_word = counter.count_all_words();
  if (!has_every_word) counter.count_by_layouts();
  counter.confirm_witnesses();
  counter.cross_check_some();
  counter.measure_mean();
  if (!state.refuting.empty()) counter.compare_signs();
  state.evidence = !state.trials.is_exhaustive ? Evidence::probed
                   : has_every_word            ? Evidence::complete
                                               : Evidence::sweep;
}

void compare_with_layout(OperationState& state) {
  if (state.cases.declared_layout(false) == nullptr) return;
  const std::vector<Probe> probes = state.cases.every_probe();
  Random& random = state.prober.random;
  // Both sides of the threshold, then any word.
  for (std::uint64_t turn = 0; turn < 6; ++turn) {
    std::vector<std::uint64_t> words(probes.size());
    std::ranges::transform(probes, words.begin(), [&](const Probe& probe) {
      const Layout& layout = *state.cases.declared_layout(state.cases.of(probe).negative);
      const auto ups = static_cast<std::uint64_t>(state.cases.declared_count(probe).value_or(0));
      const std::uint64_t r = turn < 2 ? layout.largest() - ups + turn : random.next();
      return layout.word(r & layout.largest(), random.next());
    });
    state.prober.observe(probes, words);
  }
}

}  // namespace sraudit
