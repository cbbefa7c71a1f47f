#include <sraudit/properties/dependence/dependence.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/search.hpp>
#include <sraudit/properties/dependence/sharing.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/sampling/sampler.hpp>
#include <sraudit/properties/sampling/search.hpp>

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
    for (Cell& cell : cells) cell.wanted = 24 * std::min<std::size_t>(prober.independence().stride, 8);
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
  return Levels{middle.probe, nearest(0.25).probe, nearest(0.75).probe, nearest(pooled_position).probe};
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
  if (levels && prober.fixed != 0) {
    prober.random.shuffle(levels->elsewhere);
    levels->elsewhere.resize(prober.calls(levels->elsewhere.size()));
  }
  return levels;
}

Schedule full_schedule(Prober& prober) {
  const Randomness& randomness = prober.signature.randomness;
  const std::vector<SizedCall> sized = size_classes(prober);
  const auto length = [&](std::uint64_t standard, std::uint64_t least) {
    return std::min(prober.scaled(standard, least), 4 * standard);
  };
  const std::uint64_t stride = std::min<std::uint64_t>(prober.independence().stride, 16);
  const std::uint64_t whole = std::lcm(prober.kernel.widening().whole, std::size_t{4});
  const auto in_blocks = [&](std::uint64_t elements) { return (elements + whole - 1) / whole * whole; };
  Schedule schedule = Schedule::of(
      randomness, sized,
      {.middling = 4 * in_blocks(length(4096, 256 * stride)),
       .brief =
           whole > 1024 || prober.calls(2) < 2 ? 0 : in_blocks(length(prober.hidden_after == 0 ? 1024 : 2048, 256)),
       .most_offsets = prober.calls(prober.scaled(1 << 12, 256), 64)},
      prober.random);
  // A hidden generator goes on from call to call, so these show a period that is longer than a fixed shape.
  if (prober.fixed != 0 && !randomness.has_seed())
    schedule.calls.insert(schedule.calls.begin(), prober.scaled(1 << 24) / std::max<std::size_t>(prober.fixed, 4096),
                          {sized.back().length});
  prober.card.covered.period = schedule.period;
  if (randomness.has_seed()) prober.card.covered.seed_differences = Schedule::seed_differences;
  return schedule;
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
  length = prober.allowed(length);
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
    if (!prober.cases.home || !prober.card.add(CheckId::streams, test_keyed_by_value(prober)))
      streams.summary = lanes.summary;
    prober.card.cover({CheckId::batch}, Evidence::sampled);
    return;
  }

  prober.card.add(CheckId::streams, test_seed_repeats(prober, *levels));
  test_sharing(prober, *levels, full_schedule(prober));
  const Independence& independence = prober.independence();
  const Status& batch = prober.card[CheckId::batch];
  if (prober.can_bound() && !lanes.failed() && !batch.failed() && batch.unresolved.empty())
    prober.card.add(CheckId::batch, test_call_paths(prober, *levels));
  if (!independence.is_one_in_call) prober.card.add(CheckId::streams, test_special_seeds(prober, *levels));
  prober.card.cover({CheckId::batch, CheckId::lanes, CheckId::streams}, Evidence::sampled);
  if (prober.options.contract.dependent_within == 0) return;
  const Nearness nearness = Nearness::measure(prober);
  prober.card.facts.push_back({"dependence", nearness.text(), nearness.sum_error});
}

std::optional<Finding> find_reuse_in_call(Prober& prober, std::uint64_t length) {
  const std::optional<Levels> levels = prober.cases.home ? find_levels(prober, *prober.cases.home) : std::nullopt;
  if (!levels) return std::nullopt;
  Striper striper(prober, *levels);
  ReuseSearch search(prober, striper, {.calls = {{.length = length, .seed = prober.fresh_seed(), .is_exact = true}}});
  auto reuse = search.find_within_calls(prober.known_period);
  return reuse ? std::optional(std::move(reuse->finding)) : std::nullopt;
}

bool test_independence_in(Prober& prober, std::size_t group) {
  const Independence before = prober.independence();
  if (prober.signature.randomness.has_words() || before.is_one_in_call || prober.population() ||
      group == prober.cases.home)
    return true;
  if (const std::optional<Levels> levels = find_levels(prober, group)) {
    const std::uint64_t longest = std::min(prober.card.covered.longest_call, std::uint64_t{1} << 18);
    Schedule few;
    for (int call = 0; call < 2; ++call) few.calls.push_back({longest, prober.fresh_seed()});
    // What is known of all inputs is not named again for these.
    const Scorecard known = prober.card;
    test_sharing(prober, *levels, few);
    for (const CheckId id : {CheckId::lanes, CheckId::streams}) {
      if (known[id].failed()) prober.card[id] = known[id];
    }
    prober.card.facts = known.facts, prober.card.covered = known.covered;
  }
  Independence after = prober.independence();
  after.fair_lane = before.fair_lane;
  prober.rely_on(after);
  return after == before;
}

}  // namespace sraudit
