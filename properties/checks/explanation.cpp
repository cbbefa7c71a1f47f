#include <sraudit/properties/checks/explanation.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cmath>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// How many faulty stretches a behaviour accounts for, and whether it accounts for all the others too.
std::pair<std::size_t, bool> extent_of(const CastCases& cases, std::size_t behaviour) {
  std::pair<std::size_t, bool> found{0, true};
  for (const std::size_t stretch : cases.scope) {
    const Record& record = cases.ledger[stretch];
    const bool fits = record.fits(behaviour);
    found.first += fits && record.fitting && (record.violating > 0 || record.suspected) ? 1 : 0;
    found.second = found.second && fits;
  }
  return found;
}

/// Of the behaviours that account for all these stretches and pass the test, the one that reaches furthest.
template <class Test>
std::optional<std::size_t> best_fit(const CastCases& cases, std::span<const std::size_t> stretches, Test admits) {
  const auto measured =
      std::ranges::find_if(stretches, [&](std::size_t stretch) { return cases.ledger[stretch].fitting.has_value(); });
  if (measured == stretches.end()) return std::nullopt;
  std::optional<std::size_t> best;
  std::pair<std::size_t, bool> furthest;
  for (const std::size_t behaviour : *cases.ledger[*measured].fitting) {
    const auto fits = [&](std::size_t stretch) { return cases.ledger[stretch].fits(behaviour); };
    if (!admits(cases.behaviours[behaviour]) || !std::ranges::all_of(stretches, fits)) continue;
    // Leaving nothing to chance is plain, even where a looser formula happens to fit the right binades too.
    auto own = extent_of(cases, behaviour);
    own.second = own.second || cases.behaviours[behaviour].cause() == Cause("deterministic");
    if (!best || own > furthest) best = behaviour, furthest = own;
    // Nothing is plainer than being right.
    if (behaviour == 0) break;
  }
  return best;
}

int most_dropped(const CastCases& cases, std::span<const std::size_t> stretches) {
  int most = 0;
  for (const std::size_t stretch : stretches) most = std::max(most, cases.cast[stretch].dropped);
  return most;
}

void identify(const CastCases& cases, const Behaviour& behaviour, std::span<const std::size_t> stretches,
              RegionReport& report) {
  const bool ideal = behaviour.kind == Behaviour::Kind::ideal;
  report.identified = {ideal ? "ideal" : std::string(rule_name(behaviour.rule.rule)),
                       ideal ? most_dropped(cases, stretches) : behaviour.rule.bits};
  report.on_signed_values = behaviour.rule.on_signed_values;
  if (cases.cast[*cases.home].region != cases.cast[stretches.front()].region) return;
  if (const auto& layout = cases.layouts[*cases.home]) report.layout = layout->describe(report.identified->bits);
  if (cases.naming) report.naming_evaluations = cases.naming->evaluations;
}

Bias derived_bias(const Behaviour& behaviour, int dropped) {
  if (behaviour.kind == Behaviour::Kind::ideal)
    return {.mean = "0", .worst = "0", .limited_random_bits = "0", .limited_precision_inputs = "0"};
  const Inputs inputs = dropping_bits(dropped);
  const BiasCauses causes = bias_causes(behaviour.rule, inputs);
  return {.mean = mean_bias(behaviour.rule, inputs).fraction(),
          .worst = worst_bias(behaviour.rule, inputs).fraction(),
          .limited_random_bits = causes.limited_random_bits.fraction(),
          .limited_precision_inputs = causes.limited_precision_inputs.fraction()};
}

/// The largest errors that were counted.
Bias counted_bias(const CastCases& cases, std::span<const std::size_t> stretches) {
  const auto largest = [&](std::optional<Measurement> Record::* kind) {
    std::optional<Measurement> found;
    for (const std::size_t stretch : stretches) {
      const auto& own = cases.ledger[stretch].*kind;
      if (own && (!found || magnitude(own->bias) > magnitude(found->bias))) found = own;
    }
    return found;
  };
  Bias bias;
  if (const auto mean = largest(&Record::most_biased_mean)) {
    bias.mean = to_rational(mean->bias).fraction();
    if (mean->sample) bias.mean = to_double(mean->bias), bias.mean_interval = bias_bounds(*mean), bias.estimated = true;
  }
  if (const auto worst = largest(&Record::most_biased)) {
    bias.worst = (to_rational(worst->up) - cases.cast[worst->stretch].position(worst->index).exact()).abs().fraction();
    if (worst->sample) {
      const Bounds bounds = bias_bounds(*worst);
      bias.worst = to_double(magnitude(worst->bias));
      bias.worst_interval = {least_size(bounds), reach(bounds)};
      bias.estimated = true;
    }
  }
  return bias;
}

RegionReport report_region(const CastCases& cases, Region region, std::span<const std::size_t> stretches) {
  RegionReport report{.region = std::string(name_of(region)), .bias = counted_bias(cases, stretches)};
  const auto any = [&](auto test) {
    return std::ranges::any_of(stretches, [&](std::size_t stretch) { return test(cases.ledger[stretch]); });
  };
  const bool counted = any([](const Record& record) { return record.counted > 0; });
  const bool named = cases.naming && cases.cast[*cases.home].region == region;
  const bool has_layouts =
      std::ranges::all_of(stretches, [&](std::size_t stretch) { return cases.layouts[stretch] != nullptr; });
  const bool sampled = cases.sampled_bias.mean && region == Region::normal && !has_layouts;
  if (sampled) report.bias = cases.sampled_bias;
  const bool failed = any([](const Record& record) { return record.suspected; });
  // A probability is of one neighbor against the other, and says little beside other results.
  const bool strays = any([](const Record& record) { return record.stray.has_value(); });
  if (strays) report.bias = {};
  if (strays || !(counted || named || failed)) return report;

  const bool faulty = failed || any([](const Record& record) { return record.violating > 0; });
  const auto fit = best_fit(cases, stretches, [&](const Behaviour& behaviour) {
    return behaviour.is_plain_fault() ? faulty : counted || named;
  });
  if (fit) report.behaves_as = cases.behaviours[*fit].describe();
  const auto rule =
      best_fit(cases, stretches, [](const Behaviour& behaviour) { return behaviour.is_stochastic_rule(); });
  if (!rule || !(counted || named) || (fit && cases.behaviours[*fit].is_plain_fault())) return report;

  // Where no input drops more bits than the rule has, it is ideal there.
  const int dropped = most_dropped(cases, stretches);
  const Behaviour& behaviour =
      cases.behaviours[*rule].rule.bits >= dropped ? cases.behaviours.front() : cases.behaviours[*rule];
  if (behaviour.kind == Behaviour::Kind::ideal) report.behaves_as = behaviour.describe();
  identify(cases, behaviour, stretches, report);
  if (region == Region::near_zero) return report;
  const std::optional<Spread> spread = report.bias.spread;
  report.bias = derived_bias(behaviour, dropped);
  report.bias.spread = spread;
  report.bias.derived = !counted;
  return report;
}

}  // namespace

std::vector<Explained> explain(const CastCases& cases, std::vector<std::size_t> stretches) {
  // Those that drop the most bits of a whole gap have been told from the most behaviours.
  std::ranges::stable_sort(stretches, {}, [&](std::size_t stretch) {
    const Stretch& in = cases.cast[stretch];
    return std::tuple(in.region, stretch != cases.home, in.floor == 0 ? in.dropped : -in.dropped);
  });
  std::vector<Explained> groups;
  Explained unexplained;
  for (const std::size_t stretch : stretches) {
    const Record& record = cases.ledger[stretch];
    const auto joins = [&](const Explained& group) {
      return record.fitting && record.fits(group.behaviour - cases.behaviours.data());
    };
    if (const auto group = std::ranges::find_if(groups, joins); group != groups.end()) {
      group->stretches.push_back(stretch);
    } else if (const auto fit = cases.options.at ? std::nullopt : best_fit(cases, {&stretch, 1}, [](const Behaviour&) {
                 return true;
               })) {
      groups.push_back({&cases.behaviours[*fit], {stretch}});
    } else {
      unexplained.stretches.push_back(stretch);
    }
  }
  // A fault whose size changes from binade to binade has a lookalike in each, and is still one fault. The same goes
  // for the lookalikes, next to zero, of a fault that has no name.
  const bool unnamed_first = !unexplained.stretches.empty() && unexplained.stretches.front() == stretches.front();
  std::erase_if(groups, [&](const Explained& group) {
    // Nothing looks like a binade that leaves nothing to chance.
    if (group.behaviour->cause() == Cause("deterministic") && cases.cast[group.stretches.front()].whole_gaps() > 0)
      return false;
    const bool lookalike =
        (unnamed_first && cases.cast[group.stretches.front()].region != cases.cast[stretches.front()].region) ||
        (groups.size() > 3 && group.stretches.size() <= 2);
    if (lookalike) std::ranges::copy(group.stretches, std::back_inserter(unexplained.stretches));
    return lookalike;
  });
  if (!unexplained.stretches.empty()) groups.insert(unnamed_first ? groups.begin() : groups.end(), unexplained);
  return groups;
}

std::optional<Measurement> choose_witness(const CastCases& cases, std::span<const std::size_t> stretches,
                                          std::optional<Measurement> Record::* kind, const Tolerance& tolerance) {
  std::optional<Measurement> best;
  const auto key = [&](const Measurement& one) {
    return std::pair(cases.cast[one.stretch].region, -magnitude(one.error));
  };
  for (const std::size_t stretch : stretches) {
    const auto& own = cases.ledger[stretch].*kind;
    if (!breaks(own, tolerance)) continue;
    if (!best || key(*own) < key(*best) ||
        (key(*own) == key(*best) && is_simpler(cases.cast, stretch, own->index, best->stretch, best->index)))
      best = own;
  }
  return best;
}

std::string describe(const CastCases& cases, const Explained& group) {
  std::set<Region> regions;
  std::set<bool> signs;
  for (const std::size_t stretch : group.stretches)
    regions.insert(cases.cast[stretch].region), signs.insert(cases.cast[stretch].negative);
  std::string where;
  if (!regions.contains(Region::normal))
    where = regions.contains(Region::subnormal) ? "below the normal range, " : "next to zero, ";
  if (signs.size() == 1 && cases.signature.from.is_signed() && cases.signature.to.is_signed() &&
      group.stretches.size() > 2) {
    where += *signs.begin() ? "on negative inputs, " : "on positive inputs, ";
  }
  return where + "the kernel " +
         (group.behaviour != nullptr ? group.behaviour->describe() : "goes up with the wrong probability");
}

void hold_to_witness(const CastCases& cases, Explained& group, const Measurement& witness, bool whole_gap) {
  if (group.behaviour == nullptr || !witness.sample) return;
  const Stretch& in = cases.cast[witness.stretch];
  const Behaviour& behaviour = *group.behaviour;
  double slack = behaviour.is_exact() ? 0 : to_double(Behaviour::leeway);
  Fixed up = 0;
  if (!whole_gap) {
    up = behaviour.probability(in, witness.index);
  } else if (behaviour.is_stochastic_rule()) {
    up = derived_mean(cases, witness.stretch, behaviour).up;
  } else {
    // A behaviour rises across the gap, so the middles of equal parts give its mean to within one part.
    const int parts = std::min(in.dropped, 16);
    for (std::uint64_t part = 0; part >> parts == 0; ++part)
      up += behaviour.probability(
                in, witness.index + static_cast<std::uint64_t>(Wide{2 * part + 1} << in.dropped >> (parts + 1))) >>
            parts;
    slack += std::ldexp(1, -parts);
  }
  const stats::Interval seen = witness.sample->interval;
  if (to_double(up) < seen.low - slack || to_double(up) > seen.high + slack) group.behaviour = nullptr;
}

Cause cause_of(const Explained& group) {
  return group.behaviour != nullptr ? group.behaviour->cause() : Cause("wrong-probability");
}

void set_extent(const CastCases& cases, CheckId id, std::span<const std::size_t> stretches, Finding& finding) {
  Extent extent;
  double inputs = 0;
  for (const std::size_t stretch : stretches) {
    const Stretch& in = cases.cast[stretch];
    extent.add(in.region, in.negative, in.first_rank != 0 ? std::optional(in.exponent) : std::nullopt);
    inputs += static_cast<double>(in.size);
  }
  extent.cover(finding);
  if (cases.options.at) return;

  const std::vector<int>& exponents = finding.exponents;
  const std::string binades = exponents.empty() ? ""
                                                : fmt::format("source exponent{} {}; ",
                                                              exponents.size() == 1 ? "" : "s", ranges_text(exponents));
  // Only a run of every input shows where a fault is not.
  const bool is_all = cases.card[id].covered >= (id == CheckId::mean_bias ? Evidence::complete : Evidence::sweep);
  finding.extent = fmt::format("{}{}{}; {}", is_all ? "" : "seen in ", binades, fmt::join(finding.regions, ", "),
                               extent.signs.size() == 2 ? "both signs"
                               : *extent.signs.begin()  ? "negative"
                                                        : "positive");
  const auto is_left_out = [&](std::size_t stretch) {
    const Stretch& in = cases.cast[stretch];
    return in.whole_gaps() > 0 && !extent.exponents.contains(in.exponent);
  };
  // Where a search stopped is no extent.
  const bool is_partial = id == CheckId::mean_bias || cases.card[id].covered <= Evidence::sampled;
  if (extent.regions.contains(Region::normal) && std::ranges::none_of(cases.scope, is_left_out)) {
    finding.extent += "; every binade within the range";
  } else if (!exponents.empty() && is_all) {
    finding.extent +=
        fmt::format("; within {:.3g}% of all inputs", std::ldexp(100 * inputs, -cases.signature.from.bits));
  } else if (!exponents.empty() && is_partial && std::ranges::count(probability_checks, id) > 0) {
    finding.extent += "; other binades may share it";
  }
}

std::string flush_flag(const CastCases& cases) {
  if (cases.seen_flush == Flush::none || cases.seen_flush == cases.judged_flush) return {};
  return cases.seen_flush == Flush::gap ? "--flush-to-zero=gap" : "--flush-to-zero";
}

std::string accepting_flags(const CastCases& cases, const Explained& group) {
  const bool below_normal = std::ranges::none_of(
      group.stretches, [&](std::size_t stretch) { return cases.cast[stretch].region == Region::normal; });
  if (below_normal && !flush_flag(cases).empty()) return flush_flag(cases);
  if (group.behaviour == nullptr || !group.behaviour->is_stochastic_rule()) return {};
  const std::size_t index = group.behaviour - cases.behaviours.data();
  if (!std::ranges::all_of(cases.scope, [&](std::size_t stretch) { return cases.ledger[stretch].fits(index); }))
    return {};
  return "--expect " + (group.behaviour->kind == Behaviour::Kind::ideal ? "ideal" : group.behaviour->rule.name());
}

std::vector<RegionReport> report_regions(const CastCases& cases) {
  std::vector<RegionReport> reports;
  for (const Region region : rounded_regions) {
    const std::vector<std::size_t> stretches = cases.inexact(region);
    if (!stretches.empty() && !cases.options.at) reports.push_back(report_region(cases, region, stretches));
  }
  return reports;
}

Measurement derived_mean(const CastCases& cases, std::size_t stretch, const Behaviour& behaviour) {
  const Stretch& in = cases.cast[stretch];
  const bool ideal = behaviour.kind == Behaviour::Kind::ideal;
  const Fixed bias =
      ideal ? 0 : to_fixed(mean_bias(behaviour.rule.on_magnitudes(in.negative), dropping_bits(in.dropped)));
  return cases.ledger.measure_gap(stretch, 0, mean_position(in.dropped) + bias);
}

}  // namespace sraudit
