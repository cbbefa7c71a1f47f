#include <sraudit/properties/optimizer/causes.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit::training {
namespace {

constexpr const char* more_bits = "give the cast that stores the weights enough random bits: sraudit.audit counts them";

class Diagnosis {
  using Kind = Storage::Kind;
  using Role = Optimizer::Role;
  using Way = Progress::Way;

 public:
  Diagnosis(Bench& bench, const std::vector<Storage>& storages, Runs& runs, bool has_fault)
      : bench_(bench), storages_(storages), runs_(runs), has_fault_(has_fault) {}

  CourseFindings explain(const std::vector<Progress>& all) {
    CourseFindings found{findings_of(all, Way::step), findings_of(all, Way::decay)};
    const auto is_unexplained = [](const Finding& one) { return Cause("leaves-reference").is(one.cause); };
    // Most other faults show as a drift too.
    if (!std::ranges::all_of(found.steps, is_unexplained)) return found;
    std::vector<Finding> drifts = findings_of(all, Way::drift);
    const bool is_explained = !std::ranges::all_of(drifts, is_unexplained);
    if (is_explained) std::erase_if(drifts, is_unexplained);
    if (is_explained || (found.steps.empty() && found.decay.empty())) found.steps = std::move(drifts);
    return found;
  }

 private:
  /// How much of a departure a control in binary32 shows too: the twin, with the tensors of one kind rounded ideally.
  /// With the kind `full`, that is none.
  double share_shown_by(Kind kind, const Progress& progress) {
    const auto [control, is_new] = controls_.try_emplace(kind);
    if (is_new && kind == Kind::full)
      control->second = compare_courses(bench_, runs_.track, {}, runs_.twin(), runs_.reference);
    if (is_new && kind != Kind::full) {
      std::vector<Storage> rounded;
      std::ranges::copy_if(storages_, std::back_inserter(rounded), [&](const Storage& one) {
        return one.is(kind) && one.tensor.name != StoredTensor::weights;
      });
      if (bench_.optimizer.has_twin && !rounded.empty())
        control->second =
            compare_courses(bench_, runs_.track, {}, runs_.track.run(Role::twin, rounded), runs_.reference);
    }
    const auto place = [](const Progress& one) {
      return std::tuple(one.cell.parameter, one.cell.first, one.from, one.to, one.way);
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
    const double ratio = size_in(runs_.own, progress.to) / size_in(runs_.twin(), progress.to);
    // A reference may have another tensor of that name.
    const bool is_same =
        bench_.optimizer.has_twin || std::abs(size_in(runs_.own, 1) / size_in(runs_.twin(), 1) - 1) < 0.25;
    const auto values_at = [&](std::size_t stop) {
      const StoredTensor* tensor = find(runs_.own[stop], storage.tensor);
      return tensor == nullptr ? std::span<const float>{} : std::span(tensor->values).subspan(cell.first, cell.size);
    };
    const auto last = values_at(progress.to);
    const auto earlier = values_at(progress.to - 1);
    std::size_t still = 0;
    for (std::size_t i = 0; i < std::min(last.size(), earlier.size()); ++i) still += last[i] == earlier[i] ? 1 : 0;
    const bool is_stuck = 10 * still > 9 * cell.size;
    // Without its like in the reference, a tensor is stuck if it did not follow the gradient down.
    const bool has_ignored = cell.gradients == Gradients::shrinking && progress.from > Track::stops / 4 &&
                             size_in(runs_.own, progress.to) > 0.9 * size_in(runs_.own, Track::stops / 4);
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

  /// Of each state tensor that may have caused a departure, and is off its course at a stop.
  std::vector<Finding> state_findings(const Storage& weights, const Progress& progress, std::size_t stop) {
    Progress until = progress;
    until.to = stop;
    std::vector<Finding> findings;
    for (const Storage& storage : storages_) {
      if (!may_blame_state(storage, weights, progress)) continue;
      if (auto finding = state_finding(storage, until)) findings.push_back(std::move(*finding));
    }
    return findings;
  }

  std::vector<Finding> causes_of(const Progress& progress) {
    if (!std::isfinite(progress.moved))
      return {
          {.cause = Cause("nan-in-range"), .message = "weights become NaN or infinite, and in binary32 they do not"}};
    const Storage& weights = *storage_of(storages_, progress.cell, StoredTensor::weights);
    std::vector<Finding> findings = state_findings(weights, progress, progress.to);
    // A state that falls too fast and then sticks may be crossing its proper course at that stop.
    if (findings.empty() && share_shown_by(Kind::deterministic, progress) > 0.5)
      findings = state_findings(weights, progress, Track::stops);
    if (departs_in_binary32(progress)) {
      findings.push_back({.cause = Cause("other-formula"),
                          .message = "it computes other steps than the reference does, in binary32 too",
                          .fix = "compare the two formulas and their hyperparameters"});
    }
    const bool may_lose = weights.is(Kind::deterministic) || weights.is(Kind::compensated);
    if (may_lose && (progress.stuck > 0.5 || (findings.empty() && !has_fault_))) {
      findings.push_back(
          {.cause = Cause("lost-updates"),
           .message = fmt::format("the weights are stored {}, and small updates are lost", weights.text),
           .fix = "store the weights by stochastic rounding, with no plain copy after it, or keep them in binary32"});
    }
    if (findings.empty() && (has_fault_ || !is_curvature(progress))) {
      findings.push_back(
          {.cause = Cause("leaves-reference"),
           .message = has_fault_
                          ? "the weights leave the reference's course, as the faults of single steps would make them"
                          : "the weights leave the reference's course, for no known reason"});
    }
    return findings;
  }

  std::vector<Finding> step_findings(const Progress& progress) {
    std::vector<Finding> findings = causes_of(progress);
    for (Finding& finding : findings) {
      finding.matters =
          !std::isfinite(progress.moved)
              ? "the run diverges"
              : fmt::format("by step {}, {}, take steps of {:.2g} times their proper size",
                            count_text(runs_.track.step_at(progress.to)), progress.cell.name(), progress.ratio() + 0.0);
    }
    return findings;
  }

  /// Whether weights that are stored by SR move further toward zero than they should, as too few random bits make them.
  bool is_pulled_inward(const Progress& progress) const {
    return progress.moved > progress.due &&
           storage_of(storages_, progress.cell, StoredTensor::weights)->is(Kind::stochastic);
  }

  std::vector<Finding> drift_findings(const Progress& progress) {
    if (!std::isfinite(progress.moved) || is_curvature(progress)) return {};
    const char* way = progress.moved > progress.due ? "toward" : "away from";
    Finding finding{.cause = Cause("leaves-reference"),
                    .message = fmt::format("the weights drift {} zero, whichever way their gradients point", way),
                    .matters = fmt::format("by step {}, {}, drift {} zero by {:.2g} times their proper steps",
                                           count_text(runs_.track.step_at(progress.to)), progress.cell.name(), way,
                                           std::abs(progress.ratio() - 1))};
    if (is_pulled_inward(progress) && !departs_in_binary32(progress))
      finding.cause = Cause("biased-update"), finding.fix = more_bits;
    return {finding};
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
    return {
        {.cause = Cause("lost-decay"),
         .message = "weight decay is lost or distorted by rounding",
         .fix = fmt::format("apply the decay in binary32 with the update, before the one rounding{}{}",
                            is_pulled_inward(progress) ? ", and " : "", is_pulled_inward(progress) ? more_bits : ""),
         .matters = progress.due == 0 ? "weights drift where no gradient moves them"
                                      : fmt::format("{}, decay at {:.2f} times the proper rate", progress.cell.name(),
                                                    std::max(0.0, progress.ratio()))}};
  }

  /// Of the departures in one way.
  std::vector<Finding> findings_of(const std::vector<Progress>& all, Way way) {
    std::vector<Finding> findings;
    for (const Progress& progress : all) {
      if (!progress.departs || !progress.is(way)) continue;
      for (Finding& finding : way == Way::step    ? step_findings(progress)
                              : way == Way::drift ? drift_findings(progress)
                                                  : decay_findings(progress)) {
        finding.expected =
            fmt::format("from step {} to {}, {}, should {} by {:.3g}", count_text(runs_.track.step_at(progress.from)),
                        count_text(runs_.track.step_at(progress.to)), progress.cell.name(),
                        way == Way::decay ? "shrink" : "move", progress.due);
        finding.observed = way == Way::drift ? fmt::format("their magnitudes end {:+.3g} from the reference's",
                                                           progress.due - progress.moved)
                                             : fmt::format("{:.3g}{}", progress.moved, finding.observed);
        findings.push_back(std::move(finding));
      }
    }
    return findings;
  }

  Bench& bench_;
  const std::vector<Storage>& storages_;
  Runs& runs_;
  bool has_fault_;
  std::map<Kind, std::vector<Progress>> controls_;
};

}  // namespace

const Course& Runs::twin() {
  if (!optimizer.has_twin || !optimizer.has_reference) return reference;
  if (twin_apart.empty()) twin_apart = track.run(Optimizer::Role::twin);
  return twin_apart;
}

CourseFindings explain(Bench& bench, const std::vector<Storage>& storages, Runs& runs, std::vector<Progress> all,
                       bool has_fault) {
  std::ranges::stable_sort(all, std::greater{}, &Progress::severity);
  return Diagnosis(bench, storages, runs, has_fault).explain(all);
}

}  // namespace sraudit::training
