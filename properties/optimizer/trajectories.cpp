#include <sraudit/properties/optimizer/trajectories.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/optimizer/departures.hpp>
#include <sraudit/properties/optimizer/figures.hpp>

namespace sraudit::training {
namespace {

/// How far the chosen cells moved in all, and how far they should have.
std::pair<double, double> total_of(const std::vector<Progress>& all, auto is_chosen) {
  std::pair<double, double> total;
  for (const Progress& one : all) {
    if (is_chosen(one)) total.first += one.moved, total.second += one.due;
  }
  return total;
}

class TrajectoryAudit {
  using Kind = Storage::Kind;
  using Role = Optimizer::Role;

 public:
  TrajectoryAudit(Bench& bench, const std::vector<Storage>& storages) : bench_(bench), storages_(storages) {}

  std::array<Check, 2> run(bool has_fault) {
    if (!run_reference()) {
      const std::string why = "even in binary32, the weights grow without bound under gradients that never turn";
      return {Check{"trajectory", Verdict::inconclusive, Evidence::sampled, why},
              Check{"decay", Verdict::inconclusive, Evidence::sampled, why}};
    }
    own_ = track_.run(Role::tested);
    bench_.result.coverage = fmt::format("sampled: {} steps", count_text(track_.steps));
    std::vector<Progress> all = compare_courses(bench_, track_, storages_, own_, reference_);
    // The worst departure of each cause is the one that is told.
    std::ranges::stable_sort(all, std::greater{}, &Progress::severity);
    std::vector<Finding> steps;
    std::vector<Finding> decay;
    for (const Progress& progress : all) {
      if (!progress.departs) continue;
      for (Finding& finding : progress.is_decay ? decay_findings(progress) : step_findings(progress, has_fault)) {
        finding.expected =
            fmt::format("from step {} to {}, {} should {} by {:.3g}", count_text(track_.step_at(progress.from)),
                        count_text(track_.step_at(progress.to)), progress.cell.name() + ",",
                        progress.is_decay ? "shrink" : "move", progress.due);
        finding.observed = fmt::format("{:.3g}{}", progress.moved, finding.observed);
        (progress.is_decay ? decay : steps).push_back(std::move(finding));
      }
    }
    state_steps(all);
    compare_states();
    draw_courses(track_, storages_, own_, reference_, twin_.empty() ? reference_ : twin_, bench_.result.figures);
    bench_.result.covered.tensors += fmt::format(
        ", and a run of {} steps under steady, noisy, shrinking and zero gradients", count_text(track_.steps));
    return {Bench::check_of("trajectory", std::move(steps)), decay_check(std::move(decay), all)};
  }

 private:
  /// Shortens the track for an optimiser whose steps grow with its weights. Returns whether that was enough.
  bool run_reference() {
    for (;; track_.steps /= 2) {
      reference_ = track_.run(bench_.optimizer.has_reference ? Role::reference : Role::twin);
      if (!runs_away(track_, reference_)) break;
      if (track_.steps < 512) return false;
    }
    if (track_.steps < bench_.options.steps)
      bench_.result.covered.untested += "; longer runs, in which its weights grow without bound even in binary32";
    return true;
  }

  /// The same optimiser in binary32 where there is one, whose state means what the tested one's does.
  const Course& twin() {
    if (!bench_.optimizer.has_twin || !bench_.optimizer.has_reference) return reference_;
    if (twin_.empty()) twin_ = track_.run(Role::twin);
    return twin_;
  }

  /// How much of a departure a control in binary32 shows too: the twin, with the tensors of one kind rounded ideally.
  /// With the kind `full`, that is none.
  double share_shown_by(Kind kind, const Progress& progress) {
    const auto [control, is_new] = controls_.try_emplace(kind);
    if (is_new && kind == Kind::full) control->second = compare_courses(bench_, track_, {}, twin(), reference_);
    if (is_new && kind != Kind::full) {
      std::vector<Storage> rounded;
      std::ranges::copy_if(storages_, std::back_inserter(rounded), [&](const Storage& one) {
        return one.is(kind) && one.tensor.name != StoredTensor::weights;
      });
      if (bench_.optimizer.has_twin && !rounded.empty())
        control->second = compare_courses(bench_, track_, {}, track_.run(Role::twin, rounded), reference_);
    }
    const auto place = [](const Progress& one) {
      return std::tuple(one.cell.parameter, one.cell.first, one.from, one.to, one.is_decay);
    };
    const auto same = std::ranges::find(control->second, place(progress), place);
    return same == control->second.end() ? 0 : (same->moved - same->due) / (progress.moved - progress.due);
  }

  /// Whether the algorithm itself is not the reference's.
  bool departs_in_binary32(const Progress& progress) { return share_shown_by(Kind::full, progress) > 0.5; }

  /// Whether ideal SR would do the same, as it does to an update that is far from linear in its state.
  bool is_curvature(const Progress& progress) {
    if (!(share_shown_by(Kind::stochastic, progress) > 0.5)) return false;
    if (std::ranges::count(bench_.result.facts, "curvature", &Fact::id) == 0) {
      bench_.result.facts.push_back(
          {"curvature",
           fmt::format("{}, move {:.2f} times as far as in binary32, and ideal SR of its state does much the same",
                       progress.cell.name(), progress.ratio()),
           progress.ratio()});
    }
    return true;
  }

  /// Where the weights are rounded without draws too, they may be the only cause.
  bool may_blame_state(const Storage& state, const Storage& weights, const Progress& progress) {
    if (state.tensor.parameter != progress.cell.parameter || &state == &weights) return false;
    if (!state.is(Kind::deterministic)) return state.is(Kind::coded);
    if (!weights.is(Kind::deterministic)) return true;
    if (!bench_.optimizer.has_twin) return progress.stuck < 0.5;
    const double own = share_shown_by(Kind::deterministic, progress) * (progress.ratio() - 1);
    return std::abs(own) > bench_.options.tolerance;
  }

  /// Of a state tensor that is rounded without draws and has left its own course.
  std::optional<Finding> state_finding(const Storage& storage, const Progress& progress) {
    const Cell& cell = progress.cell;
    const auto size_in = [&](const Course& course, std::size_t stop) {
      return mean_magnitude(course[stop], cell, storage.tensor.name);
    };
    const double ratio = size_in(own_, progress.to) / size_in(twin(), progress.to);
    // A reference may have another tensor of that name.
    const bool is_same = bench_.optimizer.has_twin || std::abs(size_in(own_, 1) / size_in(twin(), 1) - 1) < 0.25;
    const auto values_at = [&](std::size_t stop) {
      const StoredTensor* tensor = find(own_[stop], storage.tensor);
      return tensor == nullptr ? std::span<const float>{} : std::span(tensor->values).subspan(cell.first, cell.size);
    };
    const auto last = values_at(progress.to);
    const auto earlier = values_at(progress.to - 1);
    std::size_t still = 0;
    for (std::size_t i = 0; i < std::min(last.size(), earlier.size()); ++i) still += last[i] == earlier[i] ? 1 : 0;
    const bool is_stuck = 10 * still > 9 * cell.size;
    // Without its like in the reference, a tensor is stuck if it did not follow the gradient down.
    const bool has_ignored = cell.gradients == Gradients::shrinking && progress.from > Track::stops / 4 &&
                             size_in(own_, progress.to) > 0.9 * size_in(own_, Track::stops / 4);
    if (is_same ? !(std::abs(ratio - 1) > bench_.options.tolerance) : !has_ignored) return std::nullopt;
    return Finding{.cause = Cause("stuck-state"),
                   .message = fmt::format(
                       "{} is stored {}, and {}", label_of(storage.tensor), storage.text,
                       storage.is(Kind::coded) ? "strays from its value in binary32" : "its small changes are lost"),
                   .observed = is_same ? fmt::format(", and {} {} {:.3g} times its value in binary32",
                                                     label_of(storage.tensor), is_stuck ? "is stuck at" : "has", ratio)
                                       : fmt::format(", and {} is stuck", label_of(storage.tensor)),
                   .fix = fmt::format("store {} by stochastic rounding or in binary32, or shorten its memory, as "
                                      "beta2 = 0.95 does",
                                      label_of(storage.tensor))};
  }

  std::vector<Finding> causes_of(const Progress& progress, bool has_fault) {
    if (!std::isfinite(progress.moved))
      return {
          {.cause = Cause("nan-in-range"), .message = "weights become NaN or infinite, and in binary32 they do not"}};
    std::vector<Finding> findings;
    const Storage& weights = *storage_of(storages_, progress.cell, StoredTensor::weights);
    for (const Storage& storage : storages_) {
      if (!may_blame_state(storage, weights, progress)) continue;
      if (auto finding = state_finding(storage, progress)) findings.push_back(std::move(*finding));
    }
    if (departs_in_binary32(progress)) {
      findings.push_back({.cause = Cause("other-formula"),
                          .message = "it computes other steps than the reference does, in binary32 too",
                          .fix = "compare the two formulas and their hyperparameters"});
    }
    const bool may_lose = weights.is(Kind::deterministic) || weights.is(Kind::compensated);
    if (may_lose && (progress.stuck > 0.5 || (findings.empty() && !has_fault))) {
      findings.push_back(
          {.cause = Cause("lost-updates"),
           .message = fmt::format("the weights are stored {}, and small updates are lost", weights.text),
           .fix = "store the weights by stochastic rounding, with no plain copy after it, or keep them in binary32"});
    }
    if (findings.empty() && (has_fault || !is_curvature(progress))) {
      findings.push_back(
          {.cause = Cause("leaves-reference"),
           .message = has_fault
                          ? "the weights leave the reference's course, as the faults of single steps would make them"
                          : "the weights leave the reference's course, for no known reason"});
    }
    return findings;
  }

  std::vector<Finding> step_findings(const Progress& progress, bool has_fault) {
    std::vector<Finding> findings = causes_of(progress, has_fault);
    for (Finding& finding : findings) {
      finding.matters =
          !std::isfinite(progress.moved)
              ? "the run diverges"
              : fmt::format("by step {}, {}, take steps of {:.2g} times their proper size",
                            count_text(track_.step_at(progress.to)), progress.cell.name(), progress.ratio() + 0.0);
    }
    return findings;
  }

  std::vector<Finding> decay_findings(const Progress& progress) {
    if (!std::isfinite(progress.moved)) return {};
    if (departs_in_binary32(progress)) {
      return {{.cause = Cause("other-formula"),
               .message = "its weight decay is not the reference's, in binary32 too",
               .fix = "compare the two formulas and their hyperparameters",
               .matters = "the two train to weights of other sizes"}};
    }
    if (is_curvature(progress)) return {};
    return {{.cause = Cause("lost-decay"),
             .message = "weight decay is lost or distorted by rounding",
             .fix = "apply the decay in binary32 with the update, before the one rounding",
             .matters = progress.due == 0 ? "weights drift where no gradient moves them"
                                          : fmt::format("{}, decay at {:.2f} times the proper rate",
                                                        progress.cell.name(), std::max(0.0, progress.ratio()))}};
  }

  /// The sentence of a pass.
  void state_steps(const std::vector<Progress>& all) {
    std::vector<double> ratios;
    for (const Gradients gradients : {Gradients::steady, Gradients::noisy, Gradients::shrinking}) {
      const auto [moved, due] = total_of(all, [&](const Progress& one) {
        return !one.is_decay && one.cell.gradients == gradients && one.to - one.from == Track::stops;
      });
      if (due != 0) ratios.push_back(moved / due);
    }
    require(!ratios.empty(), "in binary32 the weights never move: give a learning rate that is not zero");
    const auto [least, most] = std::ranges::minmax(ratios);
    bench_.result.matters =
        fmt::format("over {} steps, the weights move {:.3f} to {:.3f} times as far as the reference's",
                    count_text(track_.steps), least, most);
  }

  static Check decay_check(std::vector<Finding> findings, const std::vector<Progress>& all) {
    if (!findings.empty()) return Bench::check_of("decay", std::move(findings));
    // Without gradients there is the least noise.
    for (const Gradients gradients : {Gradients::zero, Gradients::noisy}) {
      const auto [moved, due] = total_of(all, [&](const Progress& one) {
        return one.is_decay && one.cell.gradients == gradients && one.due > 2 * one.resolution;
      });
      if (due > 0 && std::abs(moved / due - 1) < 0.25)
        return Bench::check_of("decay", {}, fmt::format("{:.2f} times the reference's", moved / due));
    }
    const bool decays = std::ranges::any_of(all, [](const Progress& one) { return one.is_decay && one.due != 0; });
    return Bench::excluded("decay", decays ? "it is too slow to show in these steps" : "the reference has none");
  }

  /// A state that is not the reference's may be a fault of the formula, even where the weights move alike.
  void compare_states() {
    for (const Cell& cell : track_.cells) {
      if (twin_.empty() || cell.parameter != 0 || cell.gradients != Gradients::noisy || !cell.is_large) continue;
      for (const StoredTensor& tensor : twin_.back()) {
        const double ratio =
            mean_magnitude(twin_.back(), cell, tensor.name) / mean_magnitude(reference_.back(), cell, tensor.name);
        if (tensor.parameter != 0 || !(std::abs(ratio - 1) > 0.25)) continue;
        bench_.result.facts.push_back(
            {"other-state",
             fmt::format("in binary32 too, {} is {:.2g} times the size of the reference's under noisy gradients",
                         label_of(tensor), ratio),
             ratio});
      }
    }
  }

  Bench& bench_;
  const std::vector<Storage>& storages_;
  Track track_{bench_};
  Course own_;
  Course reference_;
  /// These are run only once a departure needs a cause.
  Course twin_;
  std::map<Kind, std::vector<Progress>> controls_;
};

}  // namespace

std::array<Check, 2> judge_trajectories(Bench& bench, const std::vector<Storage>& storages, bool has_fault) {
  return TrajectoryAudit(bench, storages).run(has_fault);
}

}  // namespace sraudit::training
