#include <sraudit/properties/dependence/dependence.hpp>

#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

/// Empty when no input of the group is left to chance.
std::optional<Levels> find_levels(Prober& prober, std::size_t group) {
  std::vector<double> positions;
  for (int step = 1; step < 32; ++step) positions.push_back(step / 32.0);
  for (int depth = 6; depth <= 24; ++depth)
    positions.insert(positions.end(), {std::ldexp(1, -depth), 1 - std::ldexp(1, -depth)});
  std::vector<Cell> cells = cells_near(prober.cases, group, positions);
  // Over many calls, because one call may have only one draw.
  for (int call = 0; call < 32; ++call) {
    for (Cell& cell : cells) cell.wanted = 24;
    draw(prober, cells);
  }
  const auto nearest = [&](double wanted) {
    const auto distance = [&](const Cell& cell) {
      return std::pair(std::max(std::abs(cell.frequency() - wanted), 0.08), std::abs(position_of(cell.probe) - wanted));
    };
    return *std::ranges::min_element(cells, {}, distance);
  };
  const Cell middle = nearest(middle_position);
  if (middle.ups == 0 || middle.ups == middle.draws) return std::nullopt;
  return Levels{middle.probe, nearest(0.25).probe, nearest(0.75).probe};
}

std::optional<Levels> find_levels(Prober& prober) {
  std::optional<Levels> levels = find_levels(prober, *prober.cases.home);
  std::map<std::pair<Region, bool>, Probe> regions;
  const auto distance = [&](const Probe& probe) {
    return std::pair(std::abs(position_of(probe) - middle_position), std::abs(prober.cases.of(probe).exponent));
  };
  for (const std::size_t group : levels ? prober.cases.inexact() : std::vector<std::size_t>{}) {
    const Group& in = prober.cases.groups[group];
    const Probe probe = prober.cases.near(group, middle_position);
    if (to_fixed(probe.at) < certain / 16) continue;
    levels->elsewhere.push_back(probe);
    Probe& kept = regions.try_emplace({in.region, in.negative}, probe).first->second;
    if (distance(probe) < distance(kept)) kept = probe;
  }
  for (const auto& [key, probe] : regions) levels->regions.push_back(probe);
  return levels;
}

/// Each cause is named once.
bool add(Prober& prober, CheckId id, std::optional<Finding> finding) {
  const bool is_known = finding && std::ranges::count(prober.card[id].findings, finding->cause, &Finding::cause) > 0;
  return is_known || prober.card.add(id, std::move(finding));
}

const Suspect* add_confirmed(Prober& prober, const Levels& levels, CheckId id, std::vector<Suspect>& suspects,
                             bool strict) {
  const Suspect* confirmed = first_confirmed(prober, suspects, strict);
  if (confirmed == nullptr) return nullptr;
  (id == CheckId::lanes ? prober.independence.lanes : prober.independence.calls) =
      id == CheckId::streams && !confirmed->spoils_calls;
  Finding finding = confirmed->finding();
  if (id == CheckId::streams) explain_shared_calls(prober, levels, finding);
  add(prober, id, std::move(finding));
  return confirmed;
}

/// Each step relies only on the kinds of independence that the steps before it have found.
void test_sharing(Prober& prober, const Levels& levels) {
  const Independence& independence = prober.independence;
  const CallMatrix matrix = CallMatrix::draw(prober, levels.middle, 255, 1024);
  std::vector<Suspect> between = search_between_calls(prober, levels, matrix);
  Status& streams = prober.card[CheckId::streams];
  const std::size_t earlier = streams.findings.size();
  const Suspect* copies = add_confirmed(prober, levels, CheckId::streams, between, true);
  const bool pools_short_calls = independence.calls && (copies == nullptr || !copies->spoils_short_calls);
  if (!pools_short_calls || test_positions(prober, levels, matrix)) {
    std::vector<Suspect> within = search_within_calls(prober, levels);
    add_confirmed(prober, levels, CheckId::lanes, within, false);
  }
  if (!independence.lanes && copies != nullptr && copies->needs_lanes) {
    streams.findings.resize(earlier);
    streams.unresolved = "calls cannot be compared while lanes share draws";
  }
  if (independence.lanes && copies == nullptr) add_confirmed(prober, levels, CheckId::streams, between, false);
  if (!pools_short_calls || !independence.calls) {
    prober.card[CheckId::batch].unresolved = "calls of different lengths cannot be compared while they share draws";
  } else if (independence.lanes) {
    std::vector<Suspect> short_calls = search_short_calls(prober, levels, matrix);
    add_confirmed(prober, levels, CheckId::lanes, short_calls, false);
  }
}

}  // namespace

std::vector<Cell> cells_near(const CaseSet& cases, std::size_t group, std::span<const double> positions,
                             std::uint64_t gaps) {
  std::map<std::uint64_t, Cell> cells;
  for (std::uint64_t gap = 0; gap < gaps; ++gap) {
    for (const double v : positions) {
      const Probe probe = cases.near(group, v, gap);
      cells[probe.index] = {probe};
    }
  }
  const auto sorted = cells | std::views::values;
  return {sorted.begin(), sorted.end()};
}

std::optional<Probe> Levels::at(const Prober& prober, double v) {
  std::vector<std::size_t> groups = prober.cases.inexact(Region::near_zero);
  groups.insert(groups.begin(), *prober.cases.home);
  const auto distance = [&](std::size_t group) { return std::abs(position_of(prober.cases.near(group, v)) - v); };
  const std::size_t nearest = std::ranges::min(groups, {}, distance);
  return distance(nearest) < std::min(v, 1 - v) / 4 ? std::optional(prober.cases.near(nearest, v)) : std::nullopt;
}

const Suspect* first_confirmed(Prober& prober, std::vector<Suspect>& suspects, bool strict) {
  constexpr std::size_t most = 4;
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::priority);
  for (const Suspect& suspect : std::span(suspects).first(std::min(most, suspects.size()))) {
    if (is_confirmed(prober, [&] { return suspect.log_p(strict); })) return &suspect;
  }
  return nullptr;
}

std::size_t confirming_length(std::size_t length, double score) {
  constexpr double overwhelming = 64;
  if (score >= overwhelming) return length;
  return Runner::padded(std::min(static_cast<std::size_t>(static_cast<double>(length) * 2 * overwhelming / score),
                                 Workspace::longest_call - 64));
}

std::string describe_table(const stats::PairCounts& counts) {
  const auto percent = [&](double count) { return 100 * count / static_cast<double>(counts.pairs); };
  // The rarer outcome shows it best.
  const bool down = counts.first + counts.second > counts.pairs + counts.pairs / 8;
  const auto first = static_cast<double>(down ? counts.pairs - counts.first : counts.first);
  const auto second = static_cast<double>(down ? counts.pairs - counts.second : counts.second);
  const auto both = static_cast<double>(down ? counts.pairs + counts.both - counts.first - counts.second : counts.both);
  return fmt::format("both went {} in {:.3g}% of {} pairs, where independent draws give {:.3g}%", down ? "down" : "up",
                     percent(both), count_text(counts.pairs), percent(first) * percent(second) / 100);
}

CallMatrix CallMatrix::draw(Prober& prober, const Probe& probe, std::size_t length, std::size_t count,
                            std::size_t shift) {
  CallMatrix matrix{{}, std::vector(length, Outcomes(count))};
  for (std::size_t call = 0; call < count; ++call) {
    const Outcomes& outcomes = matrix.calls.emplace_back(Outcomes::draw(prober, Pattern::of(probe, shift), length));
    for (std::size_t position = 0; position < length; ++position) {
      if (outcomes[position]) matrix.positions[position].set(call);
    }
  }
  return matrix;
}

void test_independence(Prober& prober) {
  Status& lanes = prober.card[CheckId::lanes];
  Status& streams = prober.card[CheckId::streams];
  const std::optional<Levels> levels = prober.cases.home ? find_levels(prober) : std::nullopt;
  if (!levels) {
    lanes.applicable = streams.applicable = false;
    lanes.summary = "no result was left to chance";
    if (!prober.cases.home || !add(prober, CheckId::streams, test_keyed_by_value(prober)))
      streams.summary = lanes.summary;
    prober.card.cover({CheckId::batch}, Evidence::sampled);
    return;
  }

  add(prober, CheckId::streams, test_seed_repeats(prober, *levels));
  test_sharing(prober, *levels);
  const Independence& independence = prober.independence;
  const Status& batch = prober.card[CheckId::batch];
  if (independence.is_full() && !batch.failed() && batch.unresolved.empty())
    add(prober, CheckId::batch, test_call_paths(prober, *levels));
  if (independence.lanes) add(prober, CheckId::streams, test_special_seeds(prober, *levels));
  prober.card.cover({CheckId::batch, CheckId::lanes, CheckId::streams}, Evidence::sampled);

  if (!independence.lanes && !streams.failed())
    streams.summary = "only exact copies were looked for, because lanes share draws";
}

bool test_independence_in(Prober& prober, std::size_t group) {
  const Independence& independence = prober.independence;
  if (prober.signature.randomness.has_words() || !independence.is_full() || group == prober.cases.home) return true;
  if (const std::optional<Levels> levels = find_levels(prober, group)) test_sharing(prober, *levels);
  return independence.is_full();
}

}  // namespace sraudit
