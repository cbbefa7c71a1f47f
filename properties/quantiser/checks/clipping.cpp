// Which rule chooses a block's scale, and the bias that comes of targets past the largest element.
#include <fmt/ranges.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>

namespace sraudit::quantiser {
namespace {

/// A binary32 log2 of up to 128 is good to an ulp of 2^-17, so a rule that uses one may step this far from its place.
constexpr Real log2_error = 0x1p-17L;

using ScaledBlock = Occurrences::Occurrence;

/// The blocks that have a scale to judge: not those of zeros, nor those that are lost or flushed.
std::vector<ScaledBlock> scaled_blocks(const BlockProber& prober, std::span<const BlockTally> tallies) {
  std::vector<ScaledBlock> blocks;
  for (const BlockTally& tally : tallies) {
    const Real amax = prober.amax_of(tally.trial);
    for (const ScaleTally& under : tally.scales) {
      const Scaling& scaling = under.scaling;
      if (amax > 0 && under.is_valid() && !loss_of(prober, amax, scaling) &&
          !prober.is_flushed(amax, std::min(std::abs(scaling.scale), prober.fitting_scale(amax, scaling))))
        blocks.push_back({&tally, &under});
    }
  }
  return blocks;
}

/// Compares the scales of blocks with rules.
struct RuleFit {
  const BlockProber& prober;
  std::span<const ScaledBlock> blocks;
  ScaleFloor floor;

  /// Whether a floor of the kernel's own may have raised the scale.
  bool is_low(const ScaledBlock& block) const {
    const Real amax = prober.amax_of(block.tally->trial);
    const Scaling& scaling = block.under->scaling;
    return amax < smallest_normal_of(prober.from()) ||
           std::max(std::abs(scaling.scale), prober.fitting_scale(amax, scaling)) <= floor.scale;
  }

  bool follows(const ScaleRule& rule, const ScaledBlock& block) const {
    const Format& format = prober.calls.scheme.scale;
    const Scaling& scaling = block.under->scaling;
    const Real amax = prober.amax_of(block.tally->trial) * std::abs(scaling.tensor);
    const Real leeway = format.precision() == 1 ? log2_error : 0x1p-21L;
    const Real scale = std::abs(scaling.scale);
    const Real least = amax * (1 - leeway);
    const Real most = amax * (1 + leeway) + floor.epsilon;
    // Neither a floor nor a tensor scale excuses more clipping than the rule's own.
    const bool clips_more =
        !prober.is_saturated(scaling) &&
        scale < std::min(rule.unclamped(prober.to(), format, least), least / largest_of(prober.to()));
    return !clips_more && (is_low(block) || (scale >= rule.scale_for(prober.to(), format, least) &&
                                             scale <= rule.scale_for(prober.to(), format, most)));
  }

  Occurrences departures(const ScaleRule& rule) const {
    Occurrences seen;
    for (const ScaledBlock& block : blocks) {
      if (!follows(rule, block)) seen.add(prober, block);
    }
    return seen;
  }

  /// The rule of the blocks that are not low.
  const ScaleRule* identify() const {
    if (std::ranges::all_of(blocks, [&](const ScaledBlock& block) { return is_low(block); })) return nullptr;
    for (const ScaleRule& rule : scale_rules()) {
      if (std::ranges::all_of(blocks, [&](const ScaledBlock& block) { return is_low(block) || follows(rule, block); }))
        return &rule;
    }
    return nullptr;
  }

  /// The flag that declares the kernel's clipping.
  std::string flag_for(const ScaleRule* found) const {
    return found == nullptr || departures(*found) ? "--allow-clipping" : fmt::format("--scale-rule {}", found->name);
  }
};

void judge_declared(const RuleFit& fit, const ScaleRule* found, BlockVerdicts& verdicts) {
  const BlockProber& prober = fit.prober;
  const ScaleRule& declared = parse_scale_rule(prober.session.options.contract.scale_rule);
  const Occurrences departures = fit.departures(declared);
  if (!departures) return;
  const BlockInputs& trial = (*departures).tally->trial;
  const Scaling& scaling = (*departures).under->scaling;
  Finding finding = departures.finding(
      prober, "other-scale-rule",
      found == &declared ? fmt::format("the scales of small blocks are below those of the rule {}", declared.name)
                         : fmt::format("the scales do not follow the rule {}{}", declared.name,
                                       found == nullptr ? "" : fmt::format(", but {}", found->name)));
  finding.expected = fmt::format(
      "a block whose largest input is {} should have the scale {}", input_text(prober.from(), trial.largest()),
      real_text(declared.scale_for(prober.to(), prober.calls.scheme.scale, prober.amax_of(trial) * scaling.tensor)));
  finding.observed = "it has " + name_scaling(prober, scaling);
  if (found != nullptr && !fit.departures(*found)) finding.accept = fit.flag_for(found);
  verdicts.add(CheckId::overflow, std::move(finding));
}

/// What a block's largest input loses, in gaps: 0 unless a larger scale would have kept it within the range.
Real clipped_gaps(const BlockProber& prober, const BlockTally& tally, const ScaleTally& under) {
  const ElementTally& top = tally.top_under(under);
  if (top.target.excess <= 0 || prober.is_saturated(under.scaling)) return 0;
  const bool goes_lower = top.least < -static_cast<Real>(prober.to().largest_rank());
  return std::max<Real>(top.target.excess - (goes_lower ? 1 : 0), 0);
}

bool breaks_tolerance(const BlockProber& prober, const BlockTally& tally, const ScaleTally& under, Real gaps) {
  const Real target = std::abs(tally.top_under(under).target.value);
  if (prober.calls.scheme.scale.precision() == 1 && target <= largest_of(prober.to()) * (1 + log2_error)) return false;
  return prober.session.reference.tolerance.exceeded_by(to_fixed(static_cast<double>(std::min<Real>(gaps, 1))));
}

/// The exact bias of a clipped input, in the top gap and as a share of itself.
std::pair<Rational, Rational> exact_bias(const BlockProber& prober, const ScaledBlock& block) {
  const Format& to = prober.to();
  const Scaling& scaling = block.under->scaling;
  const Rational target =
      (exact(prober.amax_of(block.tally->trial)) * exact(scaling.tensor) / exact(scaling.scale)).abs();
  const Rational bias = to.largest() - target;
  return {bias / (to.largest() - to.magnitude(to.largest_rank() - 1)), bias / target};
}

std::string size_text(const std::pair<Rational, Rational>& bias) {
  return fmt::format("{} of a gap ({:.3g}% of the input)", share_text(bias.first), 100 * bias.second.abs().to_double());
}

Finding clipping_finding(const RuleFit& fit, const Occurrences& clipped, const ScaleRule* rule,
                         const std::string& worst) {
  const BlockProber& prober = fit.prober;
  const auto& [tally, under, element] = *clipped;
  const bool is_of_rule = rule != nullptr && fit.follows(*rule, *clipped);
  Finding finding = block_finding(
      prober, clipped, "clipping",
      fmt::format("the largest elements of a block clip, because {} leaves them past the top code: a bias of up to {}",
                  is_of_rule ? fmt::format("the scale rule {}", rule->name) : "its scale", worst));
  finding.expected =
      name_element(prober, tally->trial, tally->trial.largest(), under->scaling) + " should give that on average";
  finding.observed = fmt::format("no element is larger than {}: a clipping bias of {}", prober.to().largest().text(),
                                 size_text(exact_bias(prober, *clipped)));
  finding.fix = "round the scale up, so that amax / scale is at most the largest element";
  finding.accept = fit.flag_for(rule);
  return finding;
}

void describe_binade(const BlockProber& prober, std::span<const BlockTally> binade, BlockVerdicts& verdicts) {
  Series targets{"target of the largest input", Series::Mark::points};
  double lost = 0;
  std::size_t clipping = 0;
  for (const BlockTally& tally : binade) {
    const ScaleTally& under = tally.scales.front();
    const Real gaps = clipped_gaps(prober, tally, under);
    targets.x.push_back(static_cast<double>(prober.amax_of(tally.trial)));
    targets.y.push_back(static_cast<double>(std::abs(tally.top_under(under).target.value)));
    lost += static_cast<double>(gaps) / static_cast<double>(binade.size());
    clipping += gaps > 0 ? 1 : 0;
  }
  if (clipping > 0) {
    verdicts.facts.push_back(
        {"clipping-mean",
         fmt::format(
             "of {} largest inputs evenly spaced across a binade, {} clip: a mean bias of {:.3g} of a gap in them",
             binade.size(), clipping, -lost),
         -lost});
  }
  const auto largest = static_cast<double>(largest_of(prober.to()));
  Series limit{"largest element", Series::Mark::dashed, {targets.x.front(), targets.x.back()}, {largest, largest}};
  verdicts.figures.push_back({.id = "scale-rule",
                              .title = "Where a block's largest input lands",
                              .caption = "A target above the largest element clips, whatever the draw.",
                              .x_label = "largest input of the block",
                              .y_label = "its target",
                              .series = {std::move(targets), std::move(limit)},
                              .checks = {"overflow"}});
}

}  // namespace

void judge_scale_rule(const BlockProber& prober, std::span<const BlockTally> tallies,
                      std::span<const BlockTally> binade, BlockVerdicts& verdicts) {
  const Contract& contract = prober.session.options.contract;
  const std::vector<ScaledBlock> blocks = scaled_blocks(prober, tallies);
  const RuleFit fit{prober, blocks, floor_of_scales(prober, tallies)};
  // One input cannot tell the rules apart.
  const ScaleRule* rule = binade.empty() ? nullptr : fit.identify();
  if (!binade.empty()) {
    verdicts.facts.push_back(rule == nullptr ? Fact{"scale-rule", "the scales follow no known rule"}
                                             : Fact{"scale-rule", fmt::format("{}: {}", rule->name, rule->formula),
                                                    std::string(rule->name)});
  }
  const bool has_misfit = verdicts.failed(CheckId::overflow);
  if (!contract.scale_rule.empty() && !has_misfit) judge_declared(fit, rule, verdicts);

  Occurrences clipped;
  std::pair<std::pair<Real, int>, ScaledBlock> worst;
  for (const ScaledBlock& block : blocks) {
    const Real gaps = clipped_gaps(prober, *block.tally, *block.under);
    if (gaps == 0 || !breaks_tolerance(prober, *block.tally, *block.under, gaps)) continue;
    clipped.add(prober, block);
    const std::pair size(gaps, -std::abs(std::ilogb(block.under->scaling.scale)));
    if (size > worst.first) worst = {size, block};
  }
  const bool is_declared = contract.may_clip || !contract.scale_rule.empty();
  if (clipped) {
    const auto bias = exact_bias(prober, worst.second);
    const BlockInputs& trial = worst.second.tally->trial;
    verdicts.facts.push_back({"clipping-bias",
                              fmt::format("up to {}, at x = {}; the other biases are those of rounding alone",
                                          size_text(bias), input_text(prober.from(), trial.largest())),
                              bias.first.fraction()});
    if (!is_declared && !has_misfit)
      verdicts.add(CheckId::overflow, clipping_finding(fit, clipped, rule, size_text(bias)));
  } else {
    verdicts.facts.push_back({"clipping-bias", "none, within the range of the scale", "0"});
  }
  Status& status = verdicts.statuses[CheckId::overflow];
  if (!status.failed())
    status.summary = clipped ? "blocks clip, as declared" : "no block clips within the range of the scale";
  if (!binade.empty()) describe_binade(prober, binade, verdicts);
}

}  // namespace sraudit::quantiser
