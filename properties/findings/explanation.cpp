#include <sraudit/properties/findings/explanation.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// How many faulty stretches a behaviour accounts for, and whether it accounts for all the others too.
std::pair<std::size_t, bool> extent_of(const Session& session, std::size_t behaviour) {
  std::pair<std::size_t, bool> found{0, true};
  for (const std::size_t stretch : session.scope) {
    const Record& record = session.ledger[stretch];
    const bool fits = record.fits(behaviour);
    found.first += fits && record.fitting && (record.violating > 0 || record.suspected) ? 1 : 0;
    found.second = found.second && fits;
  }
  return found;
}

/// Of the behaviours that account for all these stretches and pass the test, the one that reaches furthest.
template <class Test>
std::optional<std::size_t> best_fit(const Session& session, std::span<const std::size_t> stretches, Test admits) {
  const auto measured =
      std::ranges::find_if(stretches, [&](std::size_t stretch) { return session.ledger[stretch].fitting.has_value(); });
  if (measured == stretches.end()) return std::nullopt;
  std::optional<std::size_t> best;
  std::pair<std::size_t, bool> furthest;
  for (const std::size_t behaviour : *session.ledger[*measured].fitting) {
    const auto fits = [&](std::size_t stretch) { return session.ledger[stretch].fits(behaviour); };
    if (!admits(session.behaviours[behaviour]) || !std::ranges::all_of(stretches, fits)) continue;
    if (const auto own = extent_of(session, behaviour); !best || own > furthest) best = behaviour, furthest = own;
    // Nothing is plainer than being right.
    if (behaviour == 0) break;
  }
  return best;
}

int most_dropped(const Session& session, std::span<const std::size_t> stretches) {
  int most = 0;
  for (const std::size_t stretch : stretches) most = std::max(most, session.cast[stretch].dropped);
  return most;
}

void identify(const Session& session, const Behaviour& behaviour, std::span<const std::size_t> stretches,
              RegionReport& report) {
  const bool ideal = behaviour.kind == Behaviour::Kind::ideal;
  report.identified = {ideal ? "ideal" : std::string(rule_name(behaviour.rule.rule)),
                       ideal ? most_dropped(session, stretches) : behaviour.rule.bits};
  report.on_signed_values = behaviour.rule.on_signed_values;
  if (session.cast[*session.home].region != session.cast[stretches.front()].region) return;
  if (const auto& layout = session.layouts[*session.home]) report.layout = layout->describe(report.identified->bits);
  if (session.naming) report.naming_evaluations = session.naming->evaluations;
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
Bias counted_bias(const Session& session, std::span<const std::size_t> stretches) {
  const auto largest = [&](std::optional<Measurement> Record::* kind) {
    std::optional<Measurement> found;
    for (const std::size_t stretch : stretches) {
      const auto& own = session.ledger[stretch].*kind;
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
    bias.worst =
        (to_rational(worst->up) - session.cast[worst->stretch].position(worst->index).exact()).abs().fraction();
    if (worst->sample) {
      const Bounds bounds = bias_bounds(*worst);
      bias.worst = to_double(magnitude(worst->bias));
      bias.worst_interval = {least_size(bounds), reach(bounds)};
      bias.estimated = true;
    }
  }
  return bias;
}

RegionReport report_region(const Session& session, Region region, std::span<const std::size_t> stretches) {
  RegionReport report{.region = std::string(name_of(region)), .bias = counted_bias(session, stretches)};
  const auto any = [&](auto test) {
    return std::ranges::any_of(stretches, [&](std::size_t stretch) { return test(session.ledger[stretch]); });
  };
  const bool counted = any([](const Record& record) { return record.counted > 0; });
  const bool named = session.naming && session.cast[*session.home].region == region;
  const bool has_layouts =
      std::ranges::all_of(stretches, [&](std::size_t stretch) { return session.layouts[stretch] != nullptr; });
  const bool sampled = session.sampled_bias.mean && region == Region::normal && !has_layouts;
  if (sampled) report.bias = session.sampled_bias;
  const bool failed = any([](const Record& record) { return record.suspected; });
  // A probability is of one neighbor against the other, and says little beside other results.
  const bool strays = any([](const Record& record) { return record.stray.has_value(); });
  if (strays) report.bias = {};
  if (strays || !(counted || named || failed)) return report;

  const bool faulty = failed || any([](const Record& record) { return record.violating > 0; });
  const auto fit = best_fit(session, stretches, [&](const Behaviour& behaviour) {
    return behaviour.is_plain_fault() ? faulty : counted || named;
  });
  if (fit) report.behaves_as = session.behaviours[*fit].describe();
  const auto rule =
      best_fit(session, stretches, [](const Behaviour& behaviour) { return behaviour.is_stochastic_rule(); });
  if (!rule || !(counted || named) || (fit && session.behaviours[*fit].is_plain_fault())) return report;

  // Where no input drops more bits than the rule has, it is ideal there.
  const int dropped = most_dropped(session, stretches);
  const Behaviour& behaviour =
      session.behaviours[*rule].rule.bits >= dropped ? session.behaviours.front() : session.behaviours[*rule];
  if (behaviour.kind == Behaviour::Kind::ideal) report.behaves_as = behaviour.describe();
  identify(session, behaviour, stretches, report);
  if (region == Region::near_zero) return report;
  const std::optional<Spread> spread = report.bias.spread;
  report.bias = derived_bias(behaviour, dropped);
  report.bias.spread = spread;
  return report;
}

}  // namespace

bool breaks(const std::optional<Measurement>& measurement, const Tolerance& tolerance) {
  if (!measurement || !measurement->sample) return measurement && tolerance.exceeded_by(measurement->error);
  const stats::Interval allowed = tolerance.around(measurement->up - measurement->error);
  return measurement->sample->interval.low > allowed.high || measurement->sample->interval.high < allowed.low;
}

std::vector<Explained> explain(const Session& session, std::vector<std::size_t> stretches) {
  // Those that drop the most bits of a whole gap have been told from the most behaviours.
  std::ranges::stable_sort(stretches, {}, [&](std::size_t stretch) {
    const Stretch& in = session.cast[stretch];
    return std::tuple(in.region, stretch != session.home, in.floor == 0 ? in.dropped : -in.dropped);
  });
  std::vector<Explained> groups;
  Explained unexplained;
  for (const std::size_t stretch : stretches) {
    const Record& record = session.ledger[stretch];
    const auto joins = [&](const Explained& group) {
      return record.fitting && record.fits(group.behaviour - session.behaviours.data());
    };
    if (const auto group = std::ranges::find_if(groups, joins); group != groups.end()) {
      group->stretches.push_back(stretch);
    } else if (const auto fit = session.options.at
                                    ? std::nullopt
                                    : best_fit(session, {&stretch, 1}, [](const Behaviour&) { return true; })) {
      groups.push_back({&session.behaviours[*fit], {stretch}});
    } else {
      unexplained.stretches.push_back(stretch);
    }
  }
  // A fault whose size changes from binade to binade has a lookalike in each, and is still one fault. The same goes
  // for the lookalikes, next to zero, of a fault that has no name.
  const bool unnamed_first = !unexplained.stretches.empty() && unexplained.stretches.front() == stretches.front();
  std::erase_if(groups, [&](const Explained& group) {
    const bool lookalike =
        (unnamed_first && session.cast[group.stretches.front()].region != session.cast[stretches.front()].region) ||
        (groups.size() > 3 && group.stretches.size() <= 2);
    if (lookalike) std::ranges::copy(group.stretches, std::back_inserter(unexplained.stretches));
    return lookalike;
  });
  if (!unexplained.stretches.empty()) groups.insert(unnamed_first ? groups.begin() : groups.end(), unexplained);
  return groups;
}

std::optional<Measurement> choose_witness(const Session& session, std::span<const std::size_t> stretches,
                                          std::optional<Measurement> Record::* kind, const Tolerance& tolerance) {
  std::optional<Measurement> best;
  const auto key = [&](const Measurement& one) {
    return std::pair(session.cast[one.stretch].region, -magnitude(one.error));
  };
  for (const std::size_t stretch : stretches) {
    const auto& own = session.ledger[stretch].*kind;
    if (!breaks(own, tolerance)) continue;
    if (!best || key(*own) < key(*best) ||
        (key(*own) == key(*best) && is_simpler(session.cast, stretch, own->index, best->stretch, best->index)))
      best = own;
  }
  return best;
}

std::string describe(const Session& session, const Explained& group) {
  std::set<Region> regions;
  std::set<bool> signs;
  for (const std::size_t stretch : group.stretches)
    regions.insert(session.cast[stretch].region), signs.insert(session.cast[stretch].negative);
  std::string where;
  if (!regions.contains(Region::normal))
    where = regions.contains(Region::subnormal) ? "below the normal range, " : "next to zero, ";
  if (signs.size() == 1 && session.signature.from.is_signed() && session.signature.to.is_signed() &&
      group.stretches.size() > 2) {
    where += *signs.begin() ? "on negative inputs, " : "on positive inputs, ";
  }
  return where + "the kernel " +
         (group.behaviour != nullptr ? group.behaviour->describe() : "goes up with the wrong probability");
}

std::string accepting_flags(const Session& session, const Explained& group) {
  const bool below_normal = std::ranges::none_of(
      group.stretches, [&](std::size_t stretch) { return session.cast[stretch].region == Region::normal; });
  if (below_normal && !flush_flag(session).empty()) return flush_flag(session);
  if (group.behaviour == nullptr || !group.behaviour->is_stochastic_rule()) return {};
  const std::size_t index = group.behaviour - session.behaviours.data();
  if (!std::ranges::all_of(session.scope, [&](std::size_t stretch) { return session.ledger[stretch].fits(index); }))
    return {};
  return "--expect " + (group.behaviour->kind == Behaviour::Kind::ideal ? "ideal" : group.behaviour->rule.name());
}

std::vector<RegionReport> report_regions(const Session& session) {
  std::vector<RegionReport> reports;
  for (const Region region : rounded_regions) {
    const std::vector<std::size_t> stretches = session.inexact(region);
    if (!stretches.empty() && !session.options.at) reports.push_back(report_region(session, region, stretches));
  }
  return reports;
}

Measurement derived_mean(const Session& session, std::size_t stretch, const Behaviour& behaviour) {
  const Stretch& in = session.cast[stretch];
  const bool ideal = behaviour.kind == Behaviour::Kind::ideal;
  const Fixed bias =
      ideal ? 0 : to_fixed(mean_bias(behaviour.rule.on_magnitudes(in.negative), dropping_bits(in.dropped)));
  return session.ledger.measure_gap(stretch, 0, mean_position(in.dropped) + bias);
}

}  // namespace sraudit
