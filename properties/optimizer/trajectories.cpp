#include <sraudit/properties/optimizer/trajectories.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/optimizer/causes.hpp>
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
  using Role = Optimizer::Role;
  using Way = Progress::Way;

 public:
  TrajectoryAudit(Bench& bench, const std::vector<Storage>& storages) : bench_(bench), storages_(storages) {}

  std::array<Check, 2> run(bool has_fault) {
    if (!run_reference()) {
      const std::string why = "even in binary32, the weights grow without bound under gradients that never turn";
      return {Check{"trajectory", Verdict::inconclusive, Evidence::sampled, why},
              Check{"decay", Verdict::inconclusive, Evidence::sampled, why}};
    }
    runs_.own = runs_.track.run(Role::tested);
    bench_.result.coverage = fmt::format("sampled: {} steps", count_text(runs_.track.steps));
    const std::vector<Progress> all = compare_courses(bench_, runs_.track, storages_, runs_.own, runs_.reference);
    auto [steps, decay] = explain(bench_, storages_, runs_, all, has_fault);
    state_steps(all);
    compare_states();
    draw_courses(runs_.track, storages_, runs_.own, runs_.reference,
                 runs_.twin_apart.empty() ? runs_.reference : runs_.twin_apart, bench_.result.figures);
    bench_.result.covered.tensors += fmt::format(
        ", and a run of {} steps under steady, noisy, shrinking and zero gradients", count_text(runs_.track.steps));
    return {Bench::check_of("trajectory", std::move(steps)), decay_check(std::move(decay), all)};
  }

 private:
  /// Shortens the track for an optimiser whose steps grow with its weights. Returns whether that was enough.
  bool run_reference() {
    for (;; runs_.track.steps /= 2) {
      runs_.reference = runs_.track.run(bench_.optimizer.has_reference ? Role::reference : Role::twin);
      if (!runs_away(runs_.track, runs_.reference)) break;
      if (runs_.track.steps < 512) return false;
    }
    if (runs_.track.steps < bench_.options.steps)
      bench_.result.covered.untested += "; longer runs, in which its weights grow without bound even in binary32";
    return true;
  }

  /// The sentence of a pass.
  void state_steps(const std::vector<Progress>& all) {
    std::vector<double> ratios;
    for (const Gradients gradients : {Gradients::steady, Gradients::noisy, Gradients::shrinking}) {
      const auto [moved, due] = total_of(all, [&](const Progress& one) {
        return one.is(Way::step) && one.cell.gradients == gradients && one.to - one.from == Track::stops;
      });
      if (due != 0) ratios.push_back(moved / due);
    }
    require(!ratios.empty(), "in binary32 the weights never move: give a learning rate that is not zero");
    const auto [least, most] = std::ranges::minmax(ratios);
    bench_.result.matters =
        fmt::format("over {} steps, the weights move {:.3f} to {:.3f} times as far as the reference's",
                    count_text(runs_.track.steps), least, most);
  }

  Check decay_check(std::vector<Finding> findings, const std::vector<Progress>& all) {
    if (!findings.empty()) return Bench::check_of("decay", std::move(findings));
    // Without gradients there is the least noise.
    for (const Gradients gradients : {Gradients::zero, Gradients::noisy}) {
      const auto [moved, due] = total_of(all, [&](const Progress& one) {
        return one.is(Way::decay) && one.cell.gradients == gradients && one.due > 2 * one.resolution;
      });
      if (due > 0 && std::abs(moved / due - 1) < 0.25)
        return Bench::check_of("decay", {}, fmt::format("{:.2f} times the reference's", moved / due));
    }
    const bool decays =
        std::ranges::any_of(all, [](const Progress& one) { return one.is(Way::decay) && one.due != 0; });
    if (decays) bench_.result.covered.untested += "; its weight decay, which is too slow to show: raise --steps";
    return Bench::excluded("decay", decays ? "it is too slow to show in these steps" : "the reference has none");
  }

  /// A state that is not the reference's may be a fault of the formula, even where the weights move alike.
  void compare_states() {
    const Course& twin = runs_.twin_apart;
    for (const Cell& cell : runs_.track.cells) {
      if (twin.empty() || cell.parameter != 0 || cell.gradients != Gradients::noisy || !cell.is_large) continue;
      for (const StoredTensor& tensor : twin.back()) {
        const double ratio =
            mean_magnitude(twin.back(), cell, tensor.name) / mean_magnitude(runs_.reference.back(), cell, tensor.name);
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
  Runs runs_{bench_};
};

}  // namespace

std::array<Check, 2> judge_trajectories(Bench& bench, const std::vector<Storage>& storages, bool has_fault) {
  return TrajectoryAudit(bench, storages).run(has_fault);
}

}  // namespace sraudit::training
