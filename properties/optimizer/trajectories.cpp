#include <sraudit/properties/optimizer/trajectories.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/optimizer/departures.hpp>
#include <sraudit/properties/optimizer/figures.hpp>

namespace sraudit::training {
namespace {

class TrajectoryAudit {
  using Kind = Storage::Kind;
  using Role = Optimizer::Role;

 public:
  TrajectoryAudit(Bench& bench, const std::vector<Storage>& storages) : bench_(bench), storages_(storages) {}

  std::array<Check, 2> run(bool has_fault) {
    const auto is_finite = [](const StoredTensor& one) {
      return one.name != StoredTensor::weights ||
             std::ranges::all_of(one.values, [](float it) { return std::isfinite(it); });
    };
    require(std::ranges::all_of(reference_.back(), is_finite),
            "in binary32 the weights become NaN or infinite: check the hyperparameters, or give another --reference");
    std::vector<Progress> all = compare(own_, reference_);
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
    draw_courses(track_, storages_, own_, reference_, twin_.empty() ? reference_ : twin_, bench_.result.figures);
    bench_.result.covered.tensors += fmt::format(
        ", and a run of {} steps under steady, noisy, shrinking and zero gradients", count_text(bench_.options.steps));
    return {Bench::check_of("trajectory", std::move(steps)), decay_check(std::move(decay), all)};
  }

 private:
  std::vector<Progress> compare(const Course& one, const Course& other) {
    return compare_courses(bench_, track_, &one == &own_ ? storages_ : no_storages_, one, other);
  }

  static bool departs_too(const std::vector<Progress>& all, const Progress& like) {
    return std::ranges::any_of(all, [&](const Progress& one) {
      return one.departs && one.is_decay == like.is_decay && one.cell.gradients == like.cell.gradients;
    });
  }

  /// The same optimiser in binary32 where there is one, whose state means what the tested one's does.
  const Course& twin() {
    if (!bench_.optimizer.has_twin || !bench_.optimizer.has_reference) return reference_;
    if (twin_.empty()) twin_ = track_.run(Role::twin), twin_progress_ = compare(twin_, reference_);
    return twin_;
  }

  /// Whether the algorithm itself is not the reference's.
  bool departs_in_binary32(const Progress& progress) { return twin(), departs_too(twin_progress_, progress); }

  /// Whether ideal SR would do the same, as it does to an update that is far from linear in its state.
  bool is_curvature(const Progress& progress) {
    const auto is_state = [](const Storage& one) {
      return one.is(Kind::stochastic) && one.tensor.name != StoredTensor::weights;
    };
    if (!bench_.optimizer.has_twin || std::ranges::none_of(storages_, is_state)) return false;
    if (!ideal_progress_) ideal_progress_ = compare(own_, track_.run(Role::twin, storages_));
    if (departs_too(*ideal_progress_, progress)) return false;
    if (std::ranges::count(bench_.result.facts, "curvature", &Fact::id) == 0) {
      bench_.result.facts.push_back(
          {"curvature",
           fmt::format("{}, move {:.2f} times as far as in binary32, as they do under ideal SR", progress.cell.name(),
                       progress.ratio()),
           progress.ratio()});
    }
    return true;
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
    for (const Storage& storage : storages_) {
      if (storage.tensor.parameter != progress.cell.parameter || storage.tensor.name == StoredTensor::weights ||
          !(storage.is(Kind::deterministic) || storage.is(Kind::coded)))
        continue;
      if (auto finding = state_finding(storage, progress)) findings.push_back(std::move(*finding));
    }
    if (departs_in_binary32(progress)) {
      findings.push_back({.cause = Cause("other-formula"),
                          .message = "it computes other steps than the reference does, in binary32 too",
                          .fix = "compare the two formulas and their hyperparameters"});
    }
    const Storage& weights = *storage_of(storages_, progress.cell, StoredTensor::weights);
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
      double moved = 0;
      double due = 0;
      for (const Progress& one : all) {
        if (!one.is_decay && one.cell.gradients == gradients && one.to - one.from == Track::stops)
          moved += one.moved, due += one.due;
      }
      if (due != 0) ratios.push_back(moved / due);
    }
    require(!ratios.empty(), "in binary32 the weights never move: give a learning rate that is not zero");
    const auto [least, most] = std::ranges::minmax(ratios);
    bench_.result.matters =
        fmt::format("over {} steps, the weights move {:.3f} to {:.3f} times as far as the reference's",
                    count_text(bench_.options.steps), least, most);
  }

  Check decay_check(std::vector<Finding> findings, const std::vector<Progress>& all) const {
    double moved = 0;
    double due = 0;
    bool decays = false;
    for (const Progress& one : all) {
      decays = decays || (one.is_decay && one.due != 0);
      if (one.is_decay && one.due > one.resolution && one.cell.gradients == Gradients::noisy)
        moved += one.moved, due += one.due;
    }
    if (findings.empty() && due == 0)
      return Bench::excluded("decay", decays ? "it is too slow to show in these steps" : "the reference has none");
    return Bench::check_of("decay", std::move(findings), fmt::format("{:.2f} times the reference's", moved / due));
  }

  Bench& bench_;
  const std::vector<Storage>& storages_;
  const std::vector<Storage> no_storages_;
  Track track_{bench_};
  Course own_ = track_.run(Role::tested);
  Course reference_ = track_.run(bench_.optimizer.has_reference ? Role::reference : Role::twin);
  /// These are run only once a departure needs a cause.
  Course twin_;
  std::vector<Progress> twin_progress_;
  std::optional<std::vector<Progress>> ideal_progress_;
};

}  // namespace

std::array<Check, 2> judge_trajectories(Bench& bench, const std::vector<Storage>& storages, bool has_fault) {
  return TrajectoryAudit(bench, storages).run(has_fault);
}

}  // namespace sraudit::training
