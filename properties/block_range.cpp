// Blocks at the ends of the scale's range: those that are lost to their scale, and the largest inputs that are not.
#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <sraudit/properties/block_checks.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit::quantiser {
namespace {

Finding loss_finding(const Bench& bench, Loss loss, const Sightings& seen) {
  const std::array<std::pair<const char*, const char*>, 3> texts{{
      {"a small block's scale is zero, which loses all of its elements",
       "give a block that is not all zeros at least the smallest scale"},
      {"a large block's scale overflows to no finite number, which loses all of its elements",
       "hold the scale at the largest value of its format"},
      {"a large block's scale is saturated, so its elements clip, although the tensor scale could have prevented it",
       "choose the tensor scale so that the tensor's largest block needs no more than the largest scale"},
  }};
  const auto [message, fix] = texts.at(static_cast<std::size_t>(loss));
  Finding finding = block_finding(bench, seen, message);
  finding.expected = fmt::format(
      "x = {}, the largest of its block, should give {}", input_text(bench.from(), (*seen).tally->trial.largest()),
      loss == Loss::overflow ? "the largest value that the format holds" : "itself on average");
  finding.observed = "its block has " + name_scaling(bench, (*seen).under->scaling);
  finding.fix = fix;
  return finding;
}

/// How a block's scale serves it.
enum class Service { suits, zero, not_finite, too_large, too_small };

Service service_of(const Bench& bench, Real amax, const ScaleTally& under) {
  if (!under.is_valid()) return Service::not_finite;
  const Real scale = std::abs(under.scaling.scale);
  const Real fitting = bench.fitting_scale(amax, under.scaling);
  if (scale == 0) return Service::zero;
  if (scale > most_oversized * fitting) return Service::too_large;
  const bool is_short = bench.is_saturated(under.scaling) ? fitting > scale : fitting > most_undersized * scale;
  return is_short || loss_of(bench, amax, under.scaling) ? Service::too_small : Service::suits;
}

/// Finds the largest inputs between which a scale suits its block: beside one anchor, or where each block is the
/// largest of its tensor.
class WorkingRange {
 public:
  WorkingRange(const Bench& bench, std::span<const Tally> tallies, std::optional<Code> anchor)
      : bench_(bench), anchor_(anchor) {
    for (const Tally& tally : tallies) {
      const Real amax = bench.amax_of(tally.trial);
      const Code own = code_toward_zero(bench.from(), amax);
      if (amax == 0 || tally.trial.setting.anchor != anchor.value_or(own)) continue;
      Service& worst = seen_[bench.from().decode(own).rank];
      for (const ScaleTally& under : tally.scales) worst = std::max(worst, service_of(bench, amax, under));
    }
  }

  /// Empty if the scale of an ordinary block does not suit it.
  std::string describe() const {
    const Code usual = code_toward_zero(bench_.from(), largest_of(bench_.to()));
    const auto start = seen_.lower_bound(bench_.from().decode(usual).rank);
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
    const auto amax = [&](Rank rank) { return real_of(bench_.from(), bench_.from().encode(false, rank)); };
    return fmt::format("from {:.4g} to {:.4g}{}{}", amax(least), amax(most), beyond("below", below),
                       beyond("above", above));
  }

 private:
  /// The last rank at which the scale suits, and what happens at the next.
  std::pair<Rank, Service> end_toward(auto first, auto last) const {
    const auto past = std::find_if(first, last, [](const auto& one) { return one.second != Service::suits; });
    Rank inside = std::prev(past)->first;
    if (past == last) return {inside, Service::suits};
    std::pair<Rank, Service> outside = *past;
    for (Rank middle = 0; (middle = std::midpoint(inside, outside.first)) != inside;) {
      const Code x = bench_.from().encode(false, middle);
      Tally tally({std::vector(bench_.calls.block, x), 0, {anchor_.value_or(x)}});
      bench_.draw({&tally, 1}, 1);
      const Service service = service_of(bench_, real_of(bench_.from(), x), tally.scales.front());
      if (service == Service::suits) {
        inside = middle;
      } else {
        outside = {middle, service};
      }
    }
    return {inside, outside.second};
  }

  const Bench& bench_;
  std::optional<Code> anchor_;
  /// By the rank of a block's largest magnitude.
  std::map<Rank, Service> seen_;
};

}  // namespace

std::optional<Loss> loss_of(const Bench& bench, Real amax, const Scaling& scaling) {
  const Format& format = bench.calls.scheme.scale;
  const Real fitting = bench.fitting_scale(amax, scaling);
  if (amax == 0 || !std::isnormal(scaling.tensor) || bench.is_flushed(amax, fitting)) return std::nullopt;
  if (scaling.scale == 0 && fitting < smallest_normal_of(format)) return Loss::underflow;
  if (!std::isfinite(scaling.scale) && fitting > largest_of(format)) return Loss::overflow;
  // Up to half a gap past the largest scale, that is the nearest one.
  const bool is_short = std::abs(scaling.scale) == largest_of(format) &&
                        place_of(format, fitting * (1 - 0x1p-21L)) > static_cast<Real>(format.largest_rank()) + 0.5L;
  return is_short && !bench.is_saturated(scaling) ? std::optional(Loss::saturation) : std::nullopt;
}

void judge_losses(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier) {
  std::map<Loss, Sightings> losses;
  for (const Tally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      if (const auto loss = loss_of(bench, bench.amax_of(tally.trial), under.scaling))
        losses[*loss].add(bench, {&tally, &under});
    }
  }
  for (const auto& [loss, seen] : losses) {
    dossier.add(CheckId::overflow, loss_finding(bench, loss, seen));
    dossier.statuses[CheckId::overflow].summary.clear();
  }
}

void describe_range(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier) {
  const auto add = [&](const std::string& whose, std::optional<Code> anchor) {
    if (const std::string range = WorkingRange(bench, tallies, anchor).describe(); !range.empty())
      dossier.facts.push_back(
          {"amax-range", fmt::format("of the {}, scales suit those with an amax {}", whose, range)});
  };
  if (!bench.calls.scheme.has_tensor_scale) return add("blocks that were run", 0);
  if (bench.pin) {
    const Code anchor = bench.pin->setting.anchor;
    add(fmt::format("blocks that were run beside one of {}", bench.from().describe(anchor)), anchor);
  }
  add("tensors that were run", std::nullopt);
}

}  // namespace sraudit::quantiser
