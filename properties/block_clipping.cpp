// Which rule chooses a block's scale, and the bias that comes of targets past the largest element.
#include <fmt/ranges.h>
#include <cmath>
#include <sraudit/properties/block_checks.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit::quantiser {
namespace {

/// A binary32 log2 of up to 128 is good to an ulp of 2^-17, so a rule that uses one may step this far from its place.
constexpr Real log2_error = 0x1p-17L;

using Block = Sightings::Sighting;

/// The blocks that have a scale to judge: not those of zeros, nor those that are lost or flushed.
std::vector<Block> scaled_blocks(const Bench& bench, std::span<const Tally> tallies) {
  std::vector<Block> blocks;
  for (const Tally& tally : tallies) {
    const Real amax = bench.amax_of(tally.trial);
    for (const ScaleTally& under : tally.scales) {
      const Scaling& scaling = under.scaling;
      if (amax > 0 && under.is_valid() && !loss_of(bench, amax, scaling) &&
          !bench.is_flushed(amax, std::min(std::abs(scaling.scale), bench.fitting_scale(amax, scaling))))
        blocks.push_back({&tally, &under});
    }
  }
  return blocks;
}

/// Compares the scales of blocks with rules.
struct RuleFit {
  const Bench& bench;
  std::span<const Block> blocks;
  ScaleFloor floor;

  /// Whether a floor of the kernel's own may have raised the scale.
  bool is_low(const Block& block) const {
    const Real amax = bench.amax_of(block.tally->trial);
    const Scaling& scaling = block.under->scaling;
    return amax < smallest_normal_of(bench.from()) ||
           std::max(std::abs(scaling.scale), bench.fitting_scale(amax, scaling)) <= floor.scale;
  }

  bool follows(const ScaleRule& rule, const Block& block) const {
    const Format& format = bench.calls.scheme.scale;
    const Scaling& scaling = block.under->scaling;
    const Real amax = bench.amax_of(block.tally->trial) * std::abs(scaling.tensor);
    const Real leeway = format.precision() == 1 ? log2_error : 0x1p-21L;
    const Real scale = std::abs(scaling.scale);
    const Real least = amax * (1 - leeway);
    const Real most = amax * (1 + leeway) + floor.epsilon;
    // Neither a floor nor a tensor scale excuses more clipping than the rule's own.
    const bool clips_more = !bench.is_saturated(scaling) &&
                            scale < std::min(rule.unclamped(bench.to(), format, least), least / largest_of(bench.to()));
    return !clips_more && (is_low(block) || (scale >= rule.scale_for(bench.to(), format, least) &&
                                             scale <= rule.scale_for(bench.to(), format, most)));
  }

  Sightings departures(const ScaleRule& rule) const {
    Sightings seen;
    for (const Block& block : blocks) {
      if (!follows(rule, block)) seen.add(bench, block);
    }
    return seen;
  }

  /// The rule of the blocks that are not low.
  const ScaleRule* identify() const {
    if (std::ranges::all_of(blocks, [&](const Block& block) { return is_low(block); })) return nullptr;
    for (const ScaleRule& rule : scale_rules()) {
      if (std::ranges::all_of(blocks, [&](const Block& block) { return is_low(block) || follows(rule, block); }))
        return &rule;
    }
    return nullptr;
  }

  /// The flag that declares the kernel's clipping.
  std::string flag_for(const ScaleRule* found) const {
    return found == nullptr || departures(*found) ? "--allow-clipping" : fmt::format("--scale-rule {}", found->name);
  }
};

void judge_declared(const RuleFit& fit, const ScaleRule* found, Dossier& dossier) {
  const Bench& bench = fit.bench;
  const ScaleRule& declared = parse_scale_rule(bench.session.options.contract.scale_rule);
  const Sightings departures = fit.departures(declared);
  if (!departures) return;
  const Trial& trial = (*departures).tally->trial;
  const Scaling& scaling = (*departures).under->scaling;
  Finding finding = departures.finding(
      bench, found == &declared
                 ? fmt::format("the scales of small blocks are below those of the rule {}", declared.name)
                 : fmt::format("the scales do not follow the rule {}{}", declared.name,
                               found == nullptr ? "" : fmt::format(", but {}", found->name)));
  finding.expected = fmt::format(
      "a block whose largest input is {} should have the scale {}", input_text(bench.from(), trial.largest()),
      real_text(declared.scale_for(bench.to(), bench.calls.scheme.scale, bench.amax_of(trial) * scaling.tensor)));
  finding.observed = "it has " + name_scaling(bench, scaling);
  if (found != nullptr && !fit.departures(*found)) finding.accept = fit.flag_for(found);
  dossier.add(CheckId::overflow, std::move(finding));
}

/// What a block's largest input loses, in gaps: 0 unless a larger scale would have kept it within the range.
Real clipped_gaps(const Bench& bench, const Tally& tally, const ScaleTally& under) {
  const ElementTally& top = tally.top_under(under);
  if (top.target.excess <= 0 || bench.is_saturated(under.scaling)) return 0;
  const bool goes_lower = top.least < -static_cast<Real>(bench.to().largest_rank());
  return std::max<Real>(top.target.excess - (goes_lower ? 1 : 0), 0);
}

bool breaks_tolerance(const Bench& bench, const Tally& tally, const ScaleTally& under, Real gaps) {
  const Real target = std::abs(tally.top_under(under).target.value);
  if (bench.calls.scheme.scale.precision() == 1 && target <= largest_of(bench.to()) * (1 + log2_error)) return false;
  return bench.session.reference.tolerance.exceeded_by(to_fixed(static_cast<double>(std::min<Real>(gaps, 1))));
}

/// The exact bias of a clipped input, in the top gap and as a share of itself.
std::pair<Rational, Rational> exact_bias(const Bench& bench, const Block& block) {
  const Format& to = bench.to();
  const Scaling& scaling = block.under->scaling;
  const Rational target =
      (exact(bench.amax_of(block.tally->trial)) * exact(scaling.tensor) / exact(scaling.scale)).abs();
  const Rational bias = to.largest() - target;
  return {bias / (to.largest() - to.magnitude(to.largest_rank() - 1)), bias / target};
}

std::string size_text(const std::pair<Rational, Rational>& bias) {
  return fmt::format("{} of a gap ({:.3g}% of the input)", share_text(bias.first), 100 * bias.second.abs().to_double());
}

Finding clipping_finding(const RuleFit& fit, const Sightings& clipped, const ScaleRule* rule,
                         const std::string& worst) {
  const Bench& bench = fit.bench;
  const auto& [tally, under, element] = *clipped;
  const bool is_of_rule = rule != nullptr && fit.follows(*rule, *clipped);
  Finding finding = block_finding(
      bench, clipped,
      fmt::format("the largest elements of a block clip, because {} leaves them past the top code: a bias of up to {}",
                  is_of_rule ? fmt::format("the scale rule {}", rule->name) : "its scale", worst));
  finding.expected =
      name_element(bench, tally->trial, tally->trial.largest(), under->scaling) + " should give that on average";
  finding.observed = fmt::format("no element is larger than {}: a clipping bias of {}", bench.to().largest().text(),
                                 size_text(exact_bias(bench, *clipped)));
  finding.fix = "round the scale up, so that amax / scale is at most the largest element";
  finding.accept = fit.flag_for(rule);
  return finding;
}

void describe_binade(const Bench& bench, std::span<const Tally> binade, Dossier& dossier) {
  Series targets{"target of the largest input", Series::Mark::points};
  double lost = 0;
  std::size_t clipping = 0;
  for (const Tally& tally : binade) {
    const ScaleTally& under = tally.scales.front();
    const Real gaps = clipped_gaps(bench, tally, under);
    targets.x.push_back(static_cast<double>(bench.amax_of(tally.trial)));
    targets.y.push_back(static_cast<double>(std::abs(tally.top_under(under).target.value)));
    lost += static_cast<double>(gaps) / static_cast<double>(binade.size());
    clipping += gaps > 0 ? 1 : 0;
  }
  if (clipping > 0) {
    dossier.facts.push_back(
        {"clipping-mean",
         fmt::format(
             "of {} largest inputs evenly spaced across a binade, {} clip: a mean bias of {:.3g} of a gap in them",
             binade.size(), clipping, -lost),
         -lost});
  }
  const auto largest = static_cast<double>(largest_of(bench.to()));
  Series limit{"largest element", Series::Mark::dashed, {targets.x.front(), targets.x.back()}, {largest, largest}};
  dossier.figures.push_back({.id = "scale-rule",
                             .title = "Where a block's largest input lands",
                             .caption = "A target above the largest element clips, whatever the draw.",
                             .x_label = "largest input of the block",
                             .y_label = "its target",
                             .series = {std::move(targets), std::move(limit)},
                             .checks = {"overflow"}});
}

}  // namespace

void judge_scale_rule(const Bench& bench, std::span<const Tally> tallies, std::span<const Tally> binade,
                      Dossier& dossier) {
  const Contract& contract = bench.session.options.contract;
  const std::vector<Block> blocks = scaled_blocks(bench, tallies);
  const RuleFit fit{bench, blocks, floor_of_scales(bench, tallies)};
  // One input cannot tell the rules apart.
  const ScaleRule* rule = binade.empty() ? nullptr : fit.identify();
  if (!binade.empty()) {
    dossier.facts.push_back(rule == nullptr ? Fact{"scale-rule", "the scales follow no known rule"}
                                            : Fact{"scale-rule", fmt::format("{}: {}", rule->name, rule->formula),
                                                   std::string(rule->name)});
  }
  const bool has_misfit = dossier.failed(CheckId::overflow);
  if (!contract.scale_rule.empty() && !has_misfit) judge_declared(fit, rule, dossier);

  Sightings clipped;
  std::pair<std::pair<Real, int>, Block> worst;
  for (const Block& block : blocks) {
    const Real gaps = clipped_gaps(bench, *block.tally, *block.under);
    if (gaps == 0 || !breaks_tolerance(bench, *block.tally, *block.under, gaps)) continue;
    clipped.add(bench, block);
    const std::pair size(gaps, -std::abs(std::ilogb(block.under->scaling.scale)));
    if (size > worst.first) worst = {size, block};
  }
  const bool is_declared = contract.may_clip || !contract.scale_rule.empty();
  if (clipped) {
    const auto bias = exact_bias(bench, worst.second);
    const Trial& trial = worst.second.tally->trial;
    dossier.facts.push_back({"clipping-bias",
                             fmt::format("up to {}, at x = {}; the other biases are those of rounding alone",
                                         size_text(bias), input_text(bench.from(), trial.largest())),
                             bias.first.fraction()});
    if (!is_declared && !has_misfit)
      dossier.add(CheckId::overflow, clipping_finding(fit, clipped, rule, size_text(bias)));
  } else {
    dossier.facts.push_back({"clipping-bias", "none, within the range of the scale", "0"});
  }
  Status& status = dossier.statuses[CheckId::overflow];
  if (!status.failed())
    status.summary = clipped ? "blocks clip, as declared" : "no block clips within the range of the scale";
  if (!binade.empty()) describe_binade(bench, binade, dossier);
}

}  // namespace sraudit::quantiser
