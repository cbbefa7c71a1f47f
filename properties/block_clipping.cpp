// Which rule chooses a block's scale, and the bias that comes of targets past the largest element.
#include <fmt/ranges.h>
#include <cmath>
#include <sraudit/properties/block_checks.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit::quantiser {
namespace {

/// A binary32 log2 of up to 128 is good to an ulp of 2^-17, so a rule that uses one may step this far from its place.
constexpr Real log2_error = 0x1p-17L;

bool follows(const Bench& bench, const ScaleRule& rule, Real amax, const Scaling& scaling, Real epsilon) {
  const Format& format = bench.calls.scheme.scale;
  const Real leeway = format.precision() == 1 ? log2_error : 0x1p-21L;
  const Real low = rule.scale_for(bench.to(), format, amax * scaling.tensor * (1 - leeway));
  const Real high = rule.scale_for(bench.to(), format, amax * scaling.tensor * (1 + leeway) + epsilon);
  return std::abs(scaling.scale) >= low && std::abs(scaling.scale) <= high;
}

/// The blocks whose scales no floor of the kernel's own has raised.
std::vector<Sightings::Sighting> telling_blocks(const Bench& bench, std::span<const Tally> tallies, Real floor) {
  std::vector<Sightings::Sighting> blocks;
  for (const Tally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      const Real amax = bench.amax_of(tally.trial);
      if (under.is_valid() && amax >= smallest_normal_of(bench.from())) blocks.push_back({&tally, &under});
    }
  }
  std::erase_if(blocks, [&](const auto& block) {
    const Scaling& scaling = block.under->scaling;
    return std::abs(scaling.scale) <= floor &&
           bench.amax_of(block.tally->trial) * scaling.tensor <= floor * largest_of(bench.to());
  });
  return blocks;
}

const ScaleRule* identify(const Bench& bench, std::span<const Sightings::Sighting> blocks, Real epsilon) {
  for (const ScaleRule& rule : scale_rules()) {
    const auto fits = [&](const auto& block) {
      return follows(bench, rule, bench.amax_of(block.tally->trial), block.under->scaling, epsilon);
    };
    if (!blocks.empty() && std::ranges::all_of(blocks, fits)) return &rule;
  }
  return nullptr;
}

/// Returns whether the kernel follows it.
bool judge_declared(const Bench& bench, std::span<const Sightings::Sighting> blocks, const ScaleRule* found,
                    Real epsilon, Dossier& dossier) {
  const ScaleRule& declared = parse_scale_rule(bench.session.options.contract.scale_rule);
  Sightings departures;
  for (const auto& block : blocks) {
    if (!follows(bench, declared, bench.amax_of(block.tally->trial), block.under->scaling, epsilon))
      departures.add(bench, block);
  }
  if (!departures) return true;
  const Trial& trial = (*departures).tally->trial;
  const Scaling& scaling = (*departures).under->scaling;
  Finding finding =
      departures.finding(bench, fmt::format("the scales do not follow the rule {}{}", declared.name,
                                            found == nullptr ? "" : fmt::format(", but {}", found->name)));
  finding.expected = fmt::format(
      "a block whose largest input is {} should have the scale {}", input_text(bench.from(), trial.largest()),
      real_text(declared.scale_for(bench.to(), bench.calls.scheme.scale, bench.amax_of(trial) * scaling.tensor)));
  finding.observed = "it has " + name_scaling(bench, scaling);
  if (found != nullptr) finding.accept = fmt::format("--scale-rule {}", found->name);
  dossier.add(CheckId::overflow, std::move(finding));
  return false;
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
std::pair<Rational, Rational> exact_bias(const Bench& bench, const Sightings::Sighting& block) {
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

Finding clipping_finding(const Bench& bench, const Sightings& clipped, const ScaleRule* rule,
                         const std::string& worst) {
  const auto& [tally, under, element] = *clipped;
  const Code x = tally->trial.largest();
  Finding finding = clipped.finding(
      bench,
      fmt::format("the largest elements of a block clip, because {} leaves them past the top code: a bias of up to {}",
                  rule == nullptr ? "its scale" : fmt::format("the scale rule {}", rule->name), worst));
  finding.expected = name_element(bench, tally->trial, x, under->scaling) + " should give that on average";
  finding.observed = fmt::format("no element is larger than {}: a clipping bias of {}", bench.to().largest().text(),
                                 size_text(exact_bias(bench, *clipped)));
  finding.fix = "round the scale up, so that amax / scale is at most the largest element";
  finding.accept = rule == nullptr ? "--allow-clipping" : fmt::format("--scale-rule {}", rule->name);
  const Setting& setting = tally->trial.setting;
  if (!finding.replay.empty() && !bench.session.options.at &&
      (setting.anchor == 0 || (bench.pin && setting == bench.pin->setting)))
    finding.replay += " --at " + finding.witness->code;
  return finding;
}

void judge_underflow(const Bench& bench, std::span<const Tally> tallies, Dossier& dossier) {
  Sightings lost;
  const bool may_flush = bench.session.options.contract.flush != Flush::none;
  for (const Tally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      if (under.is_valid() && under.scaling.scale == 0 && bench.amax_of(tally.trial) > 0 && !may_flush)
        lost.add(bench, {&tally, &under});
    }
  }
  if (!lost) return;
  const Trial& trial = (*lost).tally->trial;
  Finding finding =
      lost.finding(bench, "a small block's scale is rounded to zero, which clips all of its elements to zero");
  finding.expected = fmt::format("x = {} should give itself on average", input_text(bench.from(), trial.largest()));
  finding.observed = "its block has " + name_scaling(bench, (*lost).under->scaling);
  finding.fix = "give a block that is not all zeros at least the smallest scale";
  finding.accept = "--allow-clipping";
  dossier.add(CheckId::overflow, std::move(finding));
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
  const ScaleFloor floor = floor_of_scales(bench, tallies);
  const std::vector<Sightings::Sighting> blocks = telling_blocks(bench, tallies, floor.scale);
  // One input cannot tell the rules apart.
  const ScaleRule* rule = binade.empty() ? nullptr : identify(bench, blocks, floor.epsilon);
  if (!binade.empty()) {
    dossier.facts.push_back(rule == nullptr ? Fact{"scale-rule", "the scales follow no known rule"}
                                            : Fact{"scale-rule", fmt::format("{}: {}", rule->name, rule->formula),
                                                   std::string(rule->name)});
  }
  const bool has_misfit = dossier.failed(CheckId::overflow);
  const bool departs =
      !contract.scale_rule.empty() && !has_misfit && !judge_declared(bench, blocks, rule, floor.epsilon, dossier);

  Sightings clipped;
  std::pair<std::pair<Real, int>, Sightings::Sighting> worst;
  for (const Tally& tally : tallies) {
    for (const ScaleTally& under : tally.scales) {
      const Real gaps = clipped_gaps(bench, tally, under);
      const bool is_flushed =
          contract.flush != Flush::none && bench.targets.is_tiny(bench.amax_of(tally.trial), under.scaling);
      if (gaps == 0 || is_flushed || !breaks_tolerance(bench, tally, under, gaps)) continue;
      clipped.add(bench, {&tally, &under});
      const std::pair size(gaps, -std::abs(std::ilogb(under.scaling.scale)));
      if (size > worst.first) worst = {size, {&tally, &under}};
    }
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
      dossier.add(CheckId::overflow, clipping_finding(bench, clipped, rule, size_text(bias)));
  } else {
    dossier.facts.push_back({"clipping-bias", "none: no block's largest input passes the top code", "0"});
    if (!is_declared && !has_misfit) judge_underflow(bench, tallies, dossier);
  }
  Status& status = dossier.statuses[CheckId::overflow];
  if (!status.failed() && !departs) status.summary = clipped ? "blocks clip, as declared" : "no block clips";
  if (!binade.empty()) describe_binade(bench, binade, dossier);
}

}  // namespace sraudit::quantiser
