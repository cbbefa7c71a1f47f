// Blocks at the ends of the scale's range: those that are lost to their scale, and the largest inputs that are not.
#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

Finding loss_finding(const BlockProber& prober, Loss loss, const Occurrences& seen) {
  const std::array<std::pair<const char*, const char*>, 4> texts{{
      {"a small block's scale is zero, which loses all of its elements",
       "give a block that is not all zeros at least the smallest scale"},
      {"a large block's scale overflows to no finite number, which loses all of its elements",
       "hold the scale at the largest value of its format"},
      {"a large block's scale is saturated, so its elements clip, although the tensor scale could have prevented it",
       "choose the tensor scale so that the tensor's largest block needs no more than the largest scale"},
      {"the tensor scale is so small that even the tensor's largest block needs less than the smallest scale",
       "choose the tensor scale so that the tensor's largest block needs about the largest scale"},
  }};
  const auto [message, fix] = texts.at(static_cast<std::size_t>(loss));
  constexpr std::array<Cause, 4> causes{"scale-underflow", "scale-overflow", "tensor-scale", "tensor-scale"};
  Finding finding = block_finding(prober, seen, causes.at(static_cast<std::size_t>(loss)), message);
  finding.expected = fmt::format(
      "x = {}, the largest of its block, should give {}", input_text(prober.from(), (*seen).tally->trial.largest()),
      loss == Loss::overflow ? "the largest value that the format holds" : "itself on average");
  finding.observed = "its block has " + name_scaling(prober, (*seen).under->scaling);
  finding.fix = fix;
  return finding;
}

/// How a block's scale serves it.
enum class Service { suits, zero, not_finite, too_large, too_small };

Service service_of(const BlockProber& prober, Real amax, const ScaleTally& under) {
  if (!under.is_valid()) return Service::not_finite;
  const Real scale = std::abs(under.scaling.scale);
  const Real fitting = prober.fitting_scale(amax, under.scaling);
  if (scale == 0) return Service::zero;
  if (scale > most_oversized * fitting) return Service::too_large;
  const bool is_short = prober.is_saturated(under.scaling) ? fitting > scale : fitting > most_undersized * scale;
  return is_short || loss_of(prober, amax, under.scaling) ? Service::too_small : Service::suits;
}

/// Finds the largest inputs between which a scale suits its block: beside one anchor, or where each block is the
/// largest of its tensor.
class WorkingRange {
 public:
  WorkingRange(const BlockProber& prober, std::span<const BlockTally> tallies, std::optional<Code> anchor)
      : prober_(prober), anchor_(anchor) {
    for (const BlockTally& tally : tallies) {
      const Real amax = prober.amax_of(tally.trial);
      const Code own = code_toward_zero(prober.from(), amax);
      if (amax == 0 || tally.trial.setting.anchor != anchor.value_or(own)) continue;
      Service& worst = seen_[prober.from().decode(own).rank];
      for (const ScaleTally& under : tally.scales) worst = std::max(worst, service_of(prober, amax, under));
    }
  }

  /// Empty if the scale of an ordinary block does not suit it.
  std::string describe() const {
    const Code usual = code_toward_zero(prober_.from(), usual_amax(prober_.calls));
    const auto start = seen_.lower_bound(prober_.from().decode(usual).rank);
    if (start == seen_.end() || start->second != Service::suits) return {};
    const auto [least, below] = end_toward(std::make_reverse_iterator(std::next(start)), seen_.rend());
    const auto [most, above] = end_toward(start, seen_.end());
    const auto beyond = [](std::string_view side, Service service) {
      const std::array texts{
          "", "the scale is zero, and the block is lost", "the scale is not finite, and the block is lost",
          "the scale is too large, and the block uses few codes", "the scale is too small, and the block clips"};
      return service == Service::suits ? ""
                                       : fmt::format("; {} that {}", side, texts.at(static_cast<std::size_t>(service)));
    };
    const auto amax = [&](Rank rank) { return real_of(prober_.from(), prober_.from().encode(false, rank)); };
    return fmt::format("from {:.4g} to {:.4g}{}{}", amax(least), amax(most), beyond("below", below),
                       beyond("above", above));
  }

 private:
  /// The last rank at which the scale suits, and what happens at the next.
  std::pair<Rank, Service> end_toward(const auto& first, const auto& last) const {
    const auto past = std::find_if(first, last, [](const auto& one) { return one.second != Service::suits; });
    Rank inside = std::prev(past)->first;
    if (past == last) return {inside, Service::suits};
    std::pair<Rank, Service> outside = *past;
    for (Rank middle = 0; (middle = std::midpoint(inside, outside.first)) != inside;) {
      const Code x = prober_.from().encode(false, middle);
      BlockTally tally({std::vector(prober_.calls.block, x), 0, {anchor_.value_or(x)}});
      prober_.draw({&tally, 1}, 1);
      const Service service = service_of(prober_, real_of(prober_.from(), x), tally.scales.front());
      if (service == Service::suits) {
        inside = middle;
      } else {
        outside = {middle, service};
      }
    }
    return {inside, outside.second};
  }

  const BlockProber& prober_;
  std::optional<Code> anchor_;
  /// By the rank of a block's largest magnitude.
  std::map<Rank, Service> seen_;
};

}  // namespace

std::optional<Loss> loss_of(const BlockProber& prober, Real amax, const Scaling& scaling) {
  const Format& format = prober.calls.scheme.scale;
  const Real fitting = prober.fitting_scale(amax, scaling);
  if (amax == 0 || !std::isnormal(scaling.tensor) || prober.is_flushed(amax, fitting)) return std::nullopt;
  if (scaling.scale == 0 && fitting < smallest_normal_of(format)) return Loss::underflow;
  if (!std::isfinite(scaling.scale) && fitting > largest_of(format)) return Loss::overflow;
  // Up to half a gap past the largest scale, that is the nearest one.
  const bool is_short = std::abs(scaling.scale) == largest_of(format) &&
                        place_of(format, fitting * (1 - 0x1p-21L)) > static_cast<Real>(format.largest_rank()) + 0.5L;
  return is_short && !prober.is_saturated(scaling) ? std::optional(Loss::saturation) : std::nullopt;
}

void judge_losses(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  std::map<Loss, Occurrences> losses;
  for (const BlockTally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      const Real amax = prober.reach_of(tally.trial);
      // A floor under the tensor's amax may be as high as one under a block's.
      const bool leads = prober.calls.scheme.has_tensor_scale && amax >= highest_floor &&
                         amax == std::abs(real_of(prober.from(), tally.trial.setting.anchor));
      const Real fitting = prober.fitting_scale(amax, under.scaling);
      if (const auto loss = loss_of(prober, amax, under.scaling)) {
        losses[*loss].add(prober, {&tally, &under});
      } else if (leads && service_of(prober, amax, under) == Service::too_large &&
                 fitting < smallest_normal_of(prober.calls.scheme.scale)) {
        losses[Loss::small_tensor_scale].add(prober, {&tally, &under});
      }
    }
  }
  for (const auto& [loss, seen] : losses) {
    verdicts.add(CheckId::overflow, loss_finding(prober, loss, seen));
    verdicts.statuses[CheckId::overflow].summary.clear();
  }
}

void describe_range(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  const auto add = [&](const std::string& whose, std::optional<Code> anchor) {
    if (const std::string range = WorkingRange(prober, tallies, anchor).describe(); !range.empty())
      verdicts.facts.push_back(
          {"amax-range", fmt::format("of the {}, scales suit those with an amax {}", whose, range)});
  };
  if (!prober.calls.scheme.has_tensor_scale) return add("blocks that were run", 0);
  if (prober.pin) {
    const Code anchor = prober.pin->setting.anchor;
    add(fmt::format("blocks that were run beside one of {}", prober.from().describe(anchor)), anchor);
  }
  add("tensors that were run", std::nullopt);
}

}  // namespace sraudit::quantiser
