// Results that are wrong under the scaling that came with them, and right under another that kernels often use.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

struct Convention {
  /// Completes "the kernel ...".
  std::string message;
  std::string fix;
  /// The scaling that gives a block's targets, from the stated one and the block's largest magnitude.
  std::function<Scaling(Scaling, Real)> used;
  /// Its results are elements, where dequantised values are due.
  bool gives_elements = false;
  /// It shows under the pin too, where the kernel is then no cast.
  bool moves_pin = false;
};

Convention times(Real factor, std::string_view text, std::string fix) {
  return {.message = fmt::format("rounds {} each target, so its results stand for {} their inputs", text, text),
          .fix = std::move(fix),
          .used = [=](Scaling scaling, Real) { return scaling.tensor *= factor, scaling; },
          .moves_pin = true};
}

std::vector<Convention> conventions(const BlockProber& prober) {
  const Scheme& scheme = prober.calls.scheme;
  std::vector<Convention> all;
  if (prober.calls.signature.output == Output::value) {
    all.push_back({.message = "returns the elements themselves, where dequantised values are expected",
                   .fix = "add --output code if they are codes or in the elements' own type, or else dequantise them",
                   .used = [](Scaling scaling, Real) { return scaling; },
                   .gives_elements = true});
  }
  if (scheme.has_zero_point) {
    const std::string fix = "round x / scale + zero point; if the kernel has another convention, convert in a wrapper";
    all.push_back({"subtracts the zero point, where it should add it", fix,
                   [](Scaling scaling, Real) { return scaling.zero_point *= -1, scaling; }});
    all.push_back(
        {"ignores the zero point", fix, [](Scaling scaling, Real) { return scaling.zero_point = 0, scaling; }});
  }
  if (scheme.is_given()) {
    all.push_back({"multiplies by the scale, where it should divide by it",
                   "an element stands for code * scale: pass 1 / scale to a kernel that takes the reciprocal",
                   [](Scaling scaling, Real) { return scaling.scale = 1 / scaling.scale, scaling; }});
    return all;
  }
  all.push_back({"divides by the scale as it was before it was rounded to its format",
                 "round the scale first, and divide by the very scale that is returned",
                 [largest = largest_of(prober.to())](Scaling scaling, Real amax) {
                   return scaling.scale = amax * scaling.tensor / largest, scaling;
                 }});
  const std::string off_by_two = "return the scale that the elements were divided by: check its exponent's bias";
  all.push_back(times(2, "twice", off_by_two));
  all.push_back(times(0.5L, "half of", off_by_two));
  all.push_back(times(0.75L, "3/4 of", "return that factor too, as the tensor scale of --tensor-scale yes"));
  return all;
}

/// Whether every result that was kept of an element is one that the convention allows.
bool explains(const BlockProber& prober, const Convention& convention, const Occurrences::Occurrence& seen) {
  const auto& [tally, under, element] = seen;
  const Real amax = prober.reach_of(tally->trial);
  if (amax == 0 && !prober.calls.scheme.is_given()) return element->wrong == 0;
  const ScaledTarget target =
      prober.targets.of(real_of(prober.from(), element->x), convention.used(under->scaling, amax));
  const auto fits = [&](std::optional<Code> y) {
    if (!y) return true;
    const Real place = prober.targets.read(*y, convention.gives_elements ? Scaling{} : under->scaling);
    return place >= target.first && place <= target.last;
  };
  return std::ranges::all_of(element->known, fits) && (!element->first_wrong || fits(element->first_wrong->y));
}

}  // namespace

bool judge_convention(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  std::vector<Occurrences::Occurrence> judged;
  for (const BlockTally& tally : tallies) {
    for (const ElementTally& element : tally.scales.front().elements) {
      if (!element.target.is_unjudged) judged.push_back({&tally, &tally.scales.front(), &element});
    }
  }
  const auto wrong = std::ranges::count_if(judged, [](const auto& one) { return one.element->wrong > 0; });
  if (wrong < 16) return true;
  for (const Convention& convention : conventions(prober)) {
    Occurrences seen;
    // The ends of the scale's range may have code of their own.
    auto spare = wrong / 16;
    for (auto one = judged.begin(); one != judged.end() && spare >= 0; ++one) {
      if (!explains(prober, convention, *one)) {
        --spare;
      } else if (one->element->wrong > 0) {
        seen.add(prober, *one);
      }
    }
    if (spare < 0) continue;
    Finding finding = wrong_result_finding(prober, seen, "other-scaling", "the kernel " + convention.message);
    finding.fix = convention.fix;
    verdicts.add(CheckId::neighbors, std::move(finding));
    verdicts.preferred.insert(CheckId::neighbors);
    return !convention.moves_pin;
  }
  return true;
}

}  // namespace sraudit::quantiser
