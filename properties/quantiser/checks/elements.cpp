// Results that are wrong whatever the draw, under the scale that came with them.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

struct ElementFault {
  enum Kind { no_element, not_finite, no_neighbor, moves, clamps_early, unclamped };

  CheckId id;
  Kind kind;
  bool is_tiny = false;

  auto operator<=>(const ElementFault&) const = default;
};

/// Completes "the kernel ...".
std::string_view text_of(const BlockProber& prober, ElementFault::Kind kind) {
  if (kind == ElementFault::unclamped && prober.session.options.contract.overflow)
    return "does not overflow as declared";
  return std::array{"gives results that are no element under their scale",
                    "gives NaN or infinity for finite inputs",
                    "gives results that are not neighbors of their targets",
                    "moves inputs whose targets are representable",
                    "clamps before it adds the zero point",
                    "does not clamp targets that are past the range of its elements"}
      .at(kind);
}

/// How far a clamp before the zero point is added moves the quotient, if that gives the wrong result. Otherwise 0.
Real early_clamp(const BlockProber& prober, const ElementTally& element, const Scaling& scaling) {
  if (element.wrong == 0 || scaling.zero_point == 0) return 0;
  const Real quotient = element.target.value - scaling.zero_point;
  const Real clamped = std::clamp(quotient, -largest_of(prober.to(), true), largest_of(prober.to()));
  return element.first_wrong->place == clamped + scaling.zero_point ? std::abs(clamped - quotient) : 0;
}

/// Whether nearly every element that such a clamp would move far is moved so. Within two gaps of the range, a result
/// that is merely one off looks the same.
bool shows_early_clamp(const BlockProber& prober, std::span<const BlockTally> tallies) {
  const Real lowest = -largest_of(prober.to(), true);
  const Real highest = largest_of(prober.to());
  std::size_t telling = 0;
  std::size_t moved = 0;
  for (const BlockTally& tally : tallies) {
    const ScaleTally& under = tally.scales.front();
    const Real zero_point = under.scaling.zero_point;
    for (const ElementTally& element : under.elements) {
      const Real early = std::clamp(element.target.value - zero_point, lowest, highest) + zero_point;
      if (element.target.is_unjudged || std::abs(std::clamp(early, lowest, highest) - element.target.nearest) <= 2)
        continue;
      ++telling;
      moved += early_clamp(prober, element, under.scaling) > 0 ? 1 : 0;
    }
  }
  return moved > 0 && moved >= telling - telling / 16;
}

ElementFault cause_of(const BlockProber& prober, const ElementTally& element, const Scaling& scaling,
                      bool may_clamp_early) {
  const ScaledTarget& target = element.target;
  const WrongResult& wrong = *element.first_wrong;
  const Class kind = prober.calls.signature.result_format().decode(wrong.y).kind;
  if (std::isnan(wrong.place) && kind != Class::nan) return {CheckId::neighbors, ElementFault::no_element};
  if (may_clamp_early && early_clamp(prober, element, scaling) > 0)
    return {CheckId::overflow, ElementFault::clamps_early};
  if (target.excess > 0) return {CheckId::overflow, ElementFault::unclamped};
  if (!std::isfinite(wrong.place)) return {CheckId::neighbors, ElementFault::not_finite};
  if (target.is_representable()) return {CheckId::exact_values, ElementFault::moves};
  return {CheckId::neighbors, ElementFault::no_neighbor};
}

std::string usual_fix(const BlockProber& prober, const ElementFault& cause) {
  const Scheme& scheme = prober.calls.scheme;
  if (cause.id == CheckId::overflow)
    return scheme.has_zero_point ? "clamp after adding the zero point, and before converting"
                                 : "clamp before converting";
  if (cause.is_tiny) return "scale subnormal inputs too, and by the very scale that is returned";
  if (scheme.is_given()) return "round x / scale + zero point";
  if (prober.calls.signature.output == Output::value)
    return "return each element times its scale; if these are the elements themselves, add --output code";
  return scheme.has_tensor_scale ? "round x * tensor scale / scale, with the scale as it is returned"
                                 : "round x / scale, with the scale as it is returned";
}

Finding element_finding(const BlockProber& prober, const ElementFault& cause, const Occurrences& seen) {
  const WrongResult& wrong = *(*seen).element->first_wrong;
  const std::array<Cause, 6> ids{
      "invalid-code", std::isnan(wrong.place) ? Cause("nan-in-range") : Cause("infinity-in-range"),
      "wrong-result", "moves-representable",
      "early-clamp",  "wrong-overflow"};
  Finding finding = wrong_result_finding(
      prober, seen, cause.is_tiny ? Cause("tiny-inputs") : ids.at(cause.kind),
      fmt::format("{}the kernel {}", cause.is_tiny ? "on tiny inputs or scales " : "", text_of(prober, cause.kind)));
  finding.fix = usual_fix(prober, cause);
  if (cause.is_tiny) finding.accept = "--flush-to-zero=inputs";
  if (cause.id == CheckId::overflow && !std::isfinite(wrong.place))
    finding.accept = std::isnan(wrong.place) ? "--overflow nan" : "--overflow inf";
  return finding;
}

}  // namespace

bool judge_order(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  // Reversing each group of 2^k elements flips the low k bits of an index.
  for (std::size_t group = 2; prober.calls.block % group == 0; group *= 2) {
    Occurrences seen;
    std::size_t wrong = 0;
    std::size_t explained = 0;
    for (const BlockTally& tally : tallies) {
      const ScaleTally& under = tally.scales.front();
      for (const ElementTally& element : under.elements) {
        if (element.wrong == 0) continue;
        const std::size_t partner = element.first_wrong->source.lane % prober.calls.block ^ (group - 1);
        const ScaledTarget& other = under.elements[tally.input_at[partner]].target;
        const Real place = element.first_wrong->place;
        ++wrong;
        explained += other.is_unjudged || (place >= other.first && place <= other.last) ? 1 : 0;
        seen.add(prober, {&tally, &under, &element});
      }
    }
    if (wrong < 64 || explained < wrong - wrong / 16) continue;
    Finding finding = wrong_result_finding(
        prober, seen, "wrong-order",
        fmt::format("the kernel gives its results in the wrong order: each {} are reversed", group));
    finding.fix = group == 2 ? "if two results share a byte, try the other --pack order" : "write result i at index i";
    finding.extent.clear();
    verdicts.add(CheckId::batch, std::move(finding));
    return false;
  }
  return true;
}

void judge_elements(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  const bool may_clamp_early = shows_early_clamp(prober, tallies);
  std::map<ElementFault, Occurrences> causes;
  for (const BlockTally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      for (const ElementTally& element : under.elements) {
        if (element.wrong == 0) continue;
        ElementFault cause = cause_of(prober, element, under.scaling, may_clamp_early);
        cause.is_tiny = prober.targets.is_tiny(real_of(prober.from(), element.x), under.scaling);
        causes[cause].add(prober, {&tally, &under, &element});
      }
    }
  }
  // Targets that are wrong show in every check, and are named in the first.
  const bool is_plain_too = std::ranges::any_of(causes, [](const auto& one) { return !one.first.is_tiny; });
  const auto is_named = [&](const ElementFault& cause) { return !cause.is_tiny || !is_plain_too; };
  const bool misses_neighbors = std::ranges::any_of(
      causes, [&](const auto& one) { return one.first.id == CheckId::neighbors && is_named(one.first); });
  const bool has_convention = verdicts.preferred.contains(CheckId::neighbors);
  for (const auto& [cause, seen] : causes) {
    const ScaledTarget& target = (*seen).element->target;
    const Real place = (*seen).element->first_wrong->place;
    const bool wraps =
        cause.id == CheckId::overflow && place * target.value < 0 && std::abs(place - target.nearest) > 1;
    const bool stands_alone = !std::isfinite(place) || wraps || cause.kind == ElementFault::clamps_early;
    if (has_convention && cause.id == CheckId::neighbors) continue;
    if (!is_named(cause) && causes.contains({cause.id, cause.kind})) continue;
    if (cause.kind == ElementFault::moves && verdicts.preferred.contains(cause.id)) continue;
    if (cause.id != CheckId::neighbors && (has_convention || (misses_neighbors && !stands_alone))) {
      verdicts.statuses[cause.id].follow(CheckId::neighbors);
      continue;
    }
    verdicts.add(cause.id, element_finding(prober, cause, seen));
  }
}

void judge_integers(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  Occurrences moved;
  // A sum of 24 bits rounds up to the next integer for a share of the draws that grows with the value, and never at 0.
  bool is_rounded_sum = true;
  for (const BlockTally& tally : tallies) {
    const ScaleTally& under = tally.scales.front();
    for (const ElementTally& element : under.elements) {
      if (element.wrong == 0 || !element.target.is_representable()) continue;
      const Real due = static_cast<Real>(element.draws) * std::abs(element.target.nearest) * 0x1p-24L;
      is_rounded_sum = is_rounded_sum && element.first_wrong->place == element.target.nearest + 1 && due > 0 &&
                       static_cast<Real>(element.wrong) <= 4 + 4 * due;
      moved.add(prober, {&tally, &under, &element});
    }
  }
  if (!moved || !is_rounded_sum) return;
  Finding finding = wrong_result_finding(
      prober, moved, "rounded-sum",
      "the kernel moves representable inputs: value plus uniform is itself rounded before the floor");
  finding.fix = floor_first;
  finding.extent = "a value of 2^e goes up for about one draw in 2^(24 - e)";
  verdicts.add(CheckId::exact_values, std::move(finding));
  verdicts.preferred.insert(CheckId::exact_values);
}

void judge_special_blocks(const BlockProber& prober, std::span<const BlockTally> tallies, BlockVerdicts& verdicts) {
  std::array<Occurrences, 2> lost;
  bool marks_scale = false;
  const auto highest = static_cast<Real>(prober.to().largest_rank());
  for (const BlockTally& tally : tallies) {
    const Real x = real_of(prober.from(), tally.trial.largest());
    for (const ScaleTally& under : std::isfinite(x) ? std::span<const ScaleTally>{} : tally.scales) {
      const ElementTally& element = tally.top_under(under);
      const bool has_number = element.least <= element.most;
      const bool is_below = (x < 0) != (under.scaling.scale < 0);
      const Real zero = under.scaling.zero_point;
      const Real inner = is_below ? zero - element.most : element.least - zero;
      const Real room =
          is_below && prober.calls.scheme.has_zero_point ? zero + largest_of(prober.to(), true) : highest - zero;
      marks_scale = marks_scale || (std::isnan(x) && !under.is_valid());
      // A dequantised overflow may be past the range of the type that holds it, but is never zero or of the other sign.
      const Real due = prober.calls.signature.output == Output::code ? room : std::min<Real>(room, 1);
      const bool is_lost = std::isnan(x) ? has_number || !element.gave_nan : inner < due;
      if (under.is_valid() && is_lost) lost.at(std::isnan(x) ? 0 : 1).add(prober, {&tally, &under, nullptr});
    }
  }
  Status& status = verdicts.statuses[CheckId::specials];
  status.summary = lost[0] ? "NaN gives a finite value" : marks_scale ? "NaN gives a scale that is not finite" : "";
  for (const bool is_nan : {true, false}) {
    const Occurrences& seen = lost.at(is_nan ? 0 : 1);
    if (!seen || (is_nan && !prober.to().has_nan())) continue;
    const BlockTally& tally = *(*seen).tally;
    const ElementTally& element = tally.top_under(*(*seen).under);
    Finding finding =
        seen.finding(prober, is_nan ? Cause("nan-result") : Cause("infinity-result"),
                     is_nan ? "the kernel loses NaN" : "the kernel gives infinity a result that is no overflow");
    finding.expected =
        fmt::format("x = {} should give {}, or a scale that is not finite", input_text(prober.from(), element.x),
                    is_nan ? "NaN" : "infinity, NaN or the largest value");
    const Real place = std::abs(element.least) < std::abs(element.most) ? element.least : element.most;
    finding.observed = fmt::format("at position {} of its block it gives {} under {}", tally.trial.top,
                                   std::isfinite(place) ? real_text(value_at(prober.to(), place)) : "no NaN",
                                   name_scaling(prober, (*seen).under->scaling));
    finding.fix = "let NaN and infinity bypass the noise and any clamp, or give their block a NaN scale";
    finding.replay = replay_of(prober.session.options, {.code = finding.witness->code});
    status.findings.push_back(std::move(finding));
    status.summary.clear();
  }
}

}  // namespace sraudit::quantiser
