// The clipping of blocks that have a zero point, at either end of their range.
#include <fmt/format.h>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {

void judge_clipped_ends(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  const ScaleFloor floor = floor_of_scales(prober, tallies);
  Occurrences clipped;
  Real worst = 0;
  for (const BlockTally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      const Real reach = prober.reach_of(tally.trial);
      if (prober.is_saturated(under.scaling) || loss_of(prober, reach, under.scaling) ||
          !could_be_own(prober, tally.trial, under.scaling, floor))
        continue;
      for (const ElementTally& element : under.elements) {
        const Real gaps = element.target.is_unjudged ? 0 : element.target.excess;
        if (gaps <= 0 ||
            !prober.session.reference.tolerance.exceeded_by(to_fixed(static_cast<double>(std::min<Real>(gaps, 1)))))
          continue;
        clipped.add(prober, {&tally, &under, &element});
        worst = std::max(worst, gaps);
      }
    }
  }
  const std::string size = fmt::format("{:.3g} of a gap", worst);
  verdicts.facts.push_back(clipped ? Fact{"clipping-bias",
                                          fmt::format("up to {}; the other biases are those of rounding alone", size),
                                          -static_cast<double>(worst)}
                                   : Fact{"clipping-bias", "none, within the range of the scale", "0"});
  Status& status = verdicts.statuses[CheckId::overflow];
  if (status.failed()) return;
  if (!clipped || prober.session.options.contract.may_clip) {
    status.summary = clipped ? "blocks clip, as declared" : "no block clips within the range of the scale";
    return;
  }
  const auto& [tally, under, element] = *clipped;
  Finding finding = clipped.finding(prober, "clipping",
                                    "an end of a block's range clips, because its scale and zero point leave it past "
                                    "the last code: a bias of up to " +
                                        size);
  finding.expected = name_element(prober, tally->trial, element->x, under->scaling) + " should give that on average";
  finding.observed = fmt::format("no element is past {}: a clipping bias of {:.3g} of a gap",
                                 real_text(element->target.nearest + 0), element->target.excess);
  finding.fix =
      "spread max - min over one code fewer, and round the zero point up, so that both ends are within the codes";
  finding.accept = "--allow-clipping";
  status.findings.push_back(std::move(finding));
}

}  // namespace sraudit::quantiser
