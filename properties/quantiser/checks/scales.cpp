// Whether each block's scale is one that could be its own.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

enum class Misfit { none, invalid, invalid_for_zeros, too_large, too_small, off_centre };

/// A zero point that is rounded moves a range by under one code, and a scale that is too small leaves the rest over.
bool is_off_centre(const BlockProber& prober, const BlockInputs& trial, const Scaling& scaling) {
  const Real levels = largest_of(prober.to()) + largest_of(prober.to(), true);
  const Real over = levels * (prober.fitting_scale(prober.reach_of(trial), scaling) / std::abs(scaling.scale) - 1);
  const auto [low, high] = prober.pin_of(trial, scaling).ends(prober.calls);
  const Real excess = std::max(prober.targets.of(low, scaling).excess, prober.targets.of(high, scaling).excess);
  return excess > std::max<Real>(over, 0) + 1;
}

Misfit misfit_of(const BlockProber& prober, const BlockInputs& trial, const Scaling& scaling, const ScaleFloor& floor) {
  const Real amax = prober.reach_of(trial);
  if (amax == 0) {
    const bool is_zero = std::isfinite(scaling.scale) && std::abs(scaling.tensor) > 0;
    return is_zero ? Misfit::none : Misfit::invalid_for_zeros;
  }
  if (loss_of(prober, amax, scaling)) return Misfit::none;
  if (!std::isfinite(scaling.scale) || !std::isnormal(scaling.tensor)) return Misfit::invalid;
  const Real fitting = prober.fitting_scale(amax, scaling);
  if (prober.is_flushed(amax, fitting)) return Misfit::none;
  const Real scale = std::abs(scaling.scale);
  // A block with a zero point and only one value has no range to fit.
  const bool has_range = prober.reach_of(trial, false) > 0;
  // An epsilon that is added to a smaller amax may take the scale one step past the floor.
  if (has_range && scale > most_oversized * fitting && scale > (floor.epsilon > 0 ? 2 : 1) * floor.scale)
    return Misfit::too_large;
  if (prober.is_saturated(scaling)) return Misfit::none;
  // The codes hold zero if the zero point is one of them.
  const bool holds_zero =
      scaling.zero_point >= -largest_of(prober.to(), true) && scaling.zero_point <= largest_of(prober.to());
  if (scale == 0 || prober.fitting_scale(prober.reach_of(trial, holds_zero), scaling) > most_undersized * scale)
    return Misfit::too_small;
  return prober.calls.scheme.has_zero_point && is_off_centre(prober, trial, scaling) ? Misfit::off_centre
                                                                                     : Misfit::none;
}

/// Tries the block alone, with its largest input elsewhere, and with the opposite sign.
std::optional<Finding> find_cause(const BlockProber& prober, const Occurrences& seen, const ScaleFloor& floor) {
  const BlockInputs& trial = (*seen).tally->trial;
  const Scaling& scaling = (*seen).under->scaling;
  const auto if_it_fits = [&](const BlockInputs& other, Cause cause, std::string message, std::string_view how,
                              std::string fix) -> std::optional<Finding> {
    const std::optional<Scaling> there = prober.scaling_alone(other);
    if (!there || misfit_of(prober, other, *there, floor) != Misfit::none) return std::nullopt;
    Finding finding = seen.finding(prober, cause, std::move(message));
    finding.expected = fmt::format("{} has {} {}", name_block(prober, trial), name_scaling(prober, *there), how);
    finding.observed = fmt::format("with it at position {} of block {} of {}, it has {}", trial.top,
                                   *finding.witness->index / prober.calls.block,
                                   *finding.witness->length / prober.calls.block, name_scaling(prober, scaling));
    finding.fix = std::move(fix);
    return finding;
  };
  if (auto finding = if_it_fits(trial, "misplaced-scale", "a block's scale belongs to another block, or depends on one",
                                "in a call of its own",
                                "return the scales in the order of their blocks, unswizzled, and check --block"))
    return finding;
  const Pin ends = prober.pin_of(trial, scaling);
  BlockInputs moved = trial;
  moved.top = (trial.top + prober.calls.block / 2 + 1) % prober.calls.block;
  std::swap(moved.x[moved.top], moved.x[trial.top]);
  if (ends.other) std::swap(moved.x[other_end(moved.top)], moved.x[other_end(trial.top)]);
  const std::string either = ends.other ? fmt::format(" or {}", other_end(trial.top)) : "";
  if (auto finding =
          if_it_fits(moved, "wrong-amax", fmt::format("a block's scale overlooks position {}{}", trial.top, either),
                     fmt::format("with it at position {}", moved.top),
                     "take the largest magnitude of the whole block, and check --block"))
    return finding;
  // A zero point tells the signs apart on purpose.
  if (ends.other) return std::nullopt;
  BlockInputs opposite = trial;
  for (Code& x : opposite.x) x = prober.calls.inputs.code(-real_of(prober.from(), x));
  return if_it_fits(opposite, "wrong-amax", "a block's scale depends on the sign of its largest input",
                    "with the signs reversed", "take the largest absolute value");
}

void report(const BlockProber& prober, Misfit misfit, const Occurrences& seen, BlockVerdicts& verdicts) {
  const BlockInputs& trial = (*seen).tally->trial;
  const Scaling& scaling = (*seen).under->scaling;
  const bool is_invalid = misfit <= Misfit::invalid_for_zeros;
  const std::array messages{"",
                            "a block of finite inputs gets a scale that is no finite number",
                            "a block of zeros gets a scale that is no finite number",
                            "a block's scale is more than 8 times too large, which wastes the range of its elements",
                            "a block's scale is less than half of what its largest input needs",
                            "a block's zero point leaves an end of its range more than a gap past the last code"};
  const Cause cause = is_invalid                     ? Cause("invalid-scale")
                      : misfit == Misfit::too_large  ? Cause("scale-too-large")
                      : misfit == Misfit::off_centre ? Cause("clipping")
                                                     : Cause("scale-too-small");
  Finding finding = seen.finding(prober, cause, messages.at(static_cast<std::size_t>(misfit)));
  const Real fitting = prober.fitting_scale(prober.reach_of(trial), scaling);
  finding.expected = fmt::format("{} should have {}", name_block(prober, trial),
                                 is_invalid                     ? "a finite scale"
                                 : misfit == Misfit::off_centre ? "both ends within the codes"
                                                                : "a scale near " + real_text(fitting));
  finding.observed = "it has " + name_scaling(prober, scaling);
  finding.fix =
      is_invalid ? "hold the scale within the range of its format, and do not divide by a zero amax"
      : prober.calls.scheme.has_zero_point ? "an element stands for (code - zero point) * scale: spread max - min over "
                                             "the codes, and if the zero point is clamped, make the range hold zero"
      : prober.calls.scheme.has_tensor_scale
          ? "an element stands for code * scale / tensor scale: return a tensor scale that multiplies as its reciprocal"
          : "an element stands for code * scale: check the scale's bias, and --scale-format";
  if (misfit != Misfit::invalid_for_zeros && prober.targets.is_tiny(prober.amax_of(trial), {fitting}))
    finding.accept = is_invalid ? "" : "--flush-to-zero=inputs";
  verdicts.add(misfit == Misfit::invalid_for_zeros ? CheckId::exact_values
               : misfit >= Misfit::too_small       ? CheckId::overflow
                                                   : CheckId::neighbors,
               std::move(finding));
}

}  // namespace

ScaleFloor floor_of_scales(const BlockProber& prober, std::span<const BlockTally> tallies) {
  const Real largest = largest_of(prober.to());
  Real least = std::numeric_limits<Real>::infinity();
  Real least_fitting = least;
  for (const BlockTally& tally : tallies) {
    const Scaling& scaling = tally.scales.front().scaling;
    if (prober.reach_of(tally.trial, false) == 0) continue;
    least = std::fmin(least, std::abs(scaling.scale));
    least_fitting = std::fmin(least_fitting, prober.fitting_scale(prober.reach_of(tally.trial), scaling));
  }
  const Real normal = std::max(smallest_normal_of(prober.calls.scheme.scale), 0x1p-126L);
  const bool is_own = least > normal && least <= highest_floor && least > most_oversized * least_fitting;
  // Under every rule a scale is at least half of amax / largest.
  return {std::max(std::min(least, highest_floor), normal), is_own ? 2 * least * largest : 0};
}

bool could_be_own(const BlockProber& prober, const BlockInputs& trial, const Scaling& scaling,
                  const ScaleFloor& floor) {
  return misfit_of(prober, trial, scaling, floor) == Misfit::none;
}

bool judge_scales(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  const ScaleFloor floor = floor_of_scales(prober, tallies);
  std::map<Misfit, Occurrences> misfits;
  for (const BlockTally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      const Misfit misfit = misfit_of(prober, tally.trial, under.scaling, floor);
      if (misfit != Misfit::none) misfits[misfit].add(prober, {&tally, &under});
    }
  }
  for (const auto& [misfit, seen] : misfits) {
    if (std::optional<Finding> finding = find_cause(prober, seen, floor)) {
      verdicts.add(CheckId::batch, std::move(*finding));
      verdicts.preferred.insert(CheckId::batch);
      return false;
    }
  }
  for (const auto& [misfit, seen] : misfits) report(prober, misfit, seen, verdicts);
  return true;
}

}  // namespace sraudit::quantiser
