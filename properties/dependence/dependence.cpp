#include <sraudit/properties/dependence/dependence.hpp>

#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/sampling/sampler.hpp>
#include <numeric>
#include <sraudit/properties/dependence/long_calls.hpp>
#include <sraudit/properties/dependence/reuse.hpp>
#include <sraudit/properties/dependence/weight.hpp>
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
  return levels;
}

/// Each cause is named once.
bool add(Prober& prober, CheckId id, std::optional<Finding> finding) {
  const bool is_known = finding && std::ranges::count(prober.card[id].findings, finding->cause, &Finding::cause) > 0;
  return is_known || prober.card.add(id, std::move(finding));
}

void change(Prober& prober, const std::function<void(Independence&)>& how) {
  Independence found = prober.independence();
  how(found);
  prober.rely_on(found);
}

/// Works out which elements of a call a confirmed suspect leaves independent.
void learn_spacing(Prober& prober, const Levels& levels, const Suspect& suspect, Finding& finding) {
  if (suspect.period != 0) return change(prober, [&](Independence& it) { it.period = suspect.period; });
  const auto reach = suspect.pattern ? measure_reach(prober, levels, *suspect.pattern) : std::nullopt;
  if (!reach) return change(prober, [](Independence& it) { it.is_one_in_call = true; });
  change(prober, [&](Independence& it) { it.stride = std::bit_ceil(*reach + 1); });
  finding.accept = fmt::format("--dependent-within {}", prober.true_distance(prober.independence().stride - 1));
  if (const Nearness nearness = Nearness::measure(prober); nearness.is_plain()) finding.matters = nearness.text();
}

void add_shared_calls(Prober& prober, const Levels& levels, Finding finding, bool spoils_calls) {
  if (spoils_calls) change(prober, [](Independence& it) { it.calls = Independence::Calls::sharing; });
  explain_shared_calls(prober, levels, finding);
  add(prober, CheckId::streams, std::move(finding));
}

const Suspect* add_confirmed(Prober& prober, const Levels& levels, CheckId id, std::vector<Suspect>& suspects,
                             bool strict) {
  const Suspect* confirmed = first_confirmed(prober, suspects, strict);
  if (confirmed == nullptr) return nullptr;
  Finding finding = confirmed->finding();
  if (id == CheckId::streams) return add_shared_calls(prober, levels, std::move(finding), confirmed->spoils_calls), confirmed;
  learn_spacing(prober, levels, *confirmed, finding);
  add(prober, id, std::move(finding));
  return confirmed;
}

/// Dependence that need not be a copy. Each step relies only on the independence that the steps before it have found.
void test_pairs(Prober& prober, const Levels& levels) {
  const Independence& independence = prober.independence();
  const CallMatrix matrix = CallMatrix::draw(prober, levels.middle, 255, 1024);
  // Calls on one cycle share draws at distances that only the index can tell from a fault's.
  std::vector<Suspect> between;
  if (independence.holds_between_calls()) between = search_between_calls(prober, levels, matrix);
  Status& streams = prober.card[CheckId::streams];
  const Suspect* copies = add_confirmed(prober, levels, CheckId::streams, between, true);
  const auto are_calls_apart = [&] { return independence.calls != Independence::Calls::sharing; };
  const bool pools_short_calls = are_calls_apart() && (copies == nullptr || !copies->spoils_short_calls);
  const Suspect* shared = nullptr;
  std::vector<Suspect> within;
  if (!pools_short_calls || test_positions(prober, levels, matrix)) {
    within = search_within_calls(prober, levels);
    shared = add_confirmed(prober, levels, CheckId::lanes, within, false);
  }
  if (independence.is_one_in_call && copies == nullptr) streams.summary = "only exact copies were looked for, because lanes share draws";
  if (!independence.is_one_in_call && copies == nullptr) add_confirmed(prober, levels, CheckId::streams, between, false);
  if (!pools_short_calls || !are_calls_apart()) {
    prober.card[CheckId::batch].unresolved = "calls of different lengths cannot be compared while they share draws";
  } else if (shared == nullptr && !independence.is_one_in_call) {
    std::vector<Suspect> short_calls = search_short_calls(prober, levels, matrix);
    add_confirmed(prober, levels, CheckId::lanes, short_calls, false);
  }
}

/// Returns the period, in the kernel's own elements, that is declared or was found. `repeat_pairs` is called if one was.
std::uint64_t settle_period(Prober& prober, ReuseSearch& search, const std::function<void(const Independence&)>& repeat_pairs) {
  const auto& declared = prober.options.contract.period;
  auto period = search.find_period();
  if (declared) {
    prober.card.facts.push_back({"period", period ? fmt::format("the draws repeat every {} elements", count_text(period->elements))
                                                  : fmt::format("none was seen, and one of up to {} elements would have been", count_text(prober.card.covered.period)),
                                 period ? std::optional<Quantity>(std::to_string(period->elements)) : std::nullopt});
  }
  if (!period) return declared.value_or(0);
  prober.card.covered.period = period->elements - 1;
  const Widening widening = prober.kernel.widening();
  repeat_pairs({.period = static_cast<std::uint64_t>(Wide{period->elements} * widening.own / widening.whole),
                .calls = period->spans_calls && !prober.signature.randomness.has_seed() ? Independence::Calls::cycle : Independence::Calls::independent});
  if (period->elements >= declared.value_or(~std::uint64_t{0})) return period->elements;
  add(prober, period->spans_calls ? CheckId::streams : CheckId::lanes, std::move(period->finding));
  Status& lanes = prober.card[CheckId::lanes];
  if (period->spans_calls && period->elements < prober.card.covered.longest_call && !lanes.failed()) lanes.follow(CheckId::streams);
  return period->elements;
}

void test_reuse(Prober& prober, const Levels& levels, ReuseSearch& search, std::uint64_t period) {
  const Independence& independence = prober.independence();
  if (auto reuse = prober.card[CheckId::lanes].findings.empty() ? search.find_within_calls(period) : std::nullopt) {
    if (reuse->is_ordinary && reuse->distance != 0) change(prober, [&](Independence& it) { it.period = reuse->distance; });
    add(prober, CheckId::lanes, std::move(reuse->finding));
  }
  const std::vector<Finding>& known = prober.card[CheckId::streams].findings;
  if (independence.is_one_in_call || independence.span() / independence.stride < 64 || std::ranges::count(known, "short-period", &Finding::cause) < std::ssize(known)) return;
  auto reuse = search.find_between_calls(period);
  if (!reuse && independence.holds_between_calls()) reuse = search.find_small_state(period == 0 ? std::uint64_t{1} << 32 : std::min(period, std::uint64_t{1} << 32));
  if (reuse && reuse->finding.cause.empty()) return change(prober, [](Independence& it) { it.calls = Independence::Calls::cycle; });
  if (reuse) return add_shared_calls(prober, levels, std::move(reuse->finding), reuse->is_ordinary);
  if (const double share = search.share_of_overlaps(); period == 0 && share > 0x1p-12) {
    prober.card.facts.push_back({"overlap", fmt::format("{:.2g}% of the draws came in another call too, at no place that a fresh pair of calls has: the streams of a generator with 32 bits of state must meet so", 100 * share), share});
  }
}

/// Whatever was found, the draws that are counted must vary from call to call as independent ones do.
void hold_to_totals(Prober& prober, const Levels& levels) {
  if (!prober.card[CheckId::lanes].failed() || prober.independence().is_one_in_call || prober.population()) return;
  std::vector<Cell> calls(128, {.probe = levels.middle, .wanted = prober.sampling_length()});
  draw(prober, calls);
  const Cell all = pooled(calls);
  double spread = 0;
  for (const Cell& call : calls) spread += 2 * stats::surprise(call.ups, call.draws, {all.frequency(), all.frequency()});
  if (spread > 1.5 * static_cast<double>(calls.size())) change(prober, [](Independence& it) { it.is_one_in_call = true; });
}

void test_sharing(Prober& prober, const Levels& levels, const Schedule& schedule) {
  Scorecard& card = prober.card;
  const Independence declared = prober.independence();
  const std::array statuses{card[CheckId::batch], card[CheckId::lanes], card[CheckId::streams]};
  test_pairs(prober, levels);

  Striper striper(prober, levels);
  ReuseSearch search(prober, striper, schedule);
  const std::uint64_t period = settle_period(prober, search, [&](Independence cycle) {
    // A period makes the luck of one cycle look like a dependence, so what pairs showed is taken back.
    const bool was_quiet = prober.independence() == declared && card[CheckId::streams].findings.size() == statuses[2].findings.size();
    cycle.stride = declared.stride, cycle.fair_lane = prober.independence().fair_lane;
    prober.rely_on(cycle);
    if (was_quiet) return;
    card[CheckId::batch] = statuses[0], card[CheckId::lanes] = statuses[1], card[CheckId::streams] = statuses[2];
    test_pairs(prober, levels);
  });
  test_reuse(prober, levels, search, period);
  hold_to_totals(prober, levels);
  judge_long_calls(prober, striper, search.calls());
  prober.workspace.free_long_arrays();

  if (prober.pool || period != 0 || card[CheckId::batch].failed() || card[CheckId::lanes].failed() || card[CheckId::streams].failed()) return;
  Prober::Pool& pool = prober.pool.emplace(Prober::Pool{striper.plain()});
  for (const StripedCall& call : search.calls()) {
    for (const StripedCall::Stripe& stripe : call.stripes) {
      if (stripe.kind == StripedCall::Stripe::Kind::plain) pool.draws += stripe.cell.draws, pool.ups += stripe.cell.ups;
    }
  }
}

Schedule full_schedule(Prober& prober) {
  const Randomness& randomness = prober.signature.randomness;
  const std::vector<SizedCall> sized = size_classes(prober);
  const auto length = [&](std::uint64_t standard, std::uint64_t least) { return std::min(prober.scaled(standard, least), 4 * standard); };
  const std::uint64_t stride = std::min<std::uint64_t>(prober.independence().stride, 16);
  const std::uint64_t whole = std::lcm(prober.kernel.widening().whole, std::size_t{4});
  const auto in_blocks = [&](std::uint64_t elements) { return (elements + whole - 1) / whole * whole; };
  Schedule schedule = Schedule::of(randomness, sized, {.middling = 4 * in_blocks(length(4096, 256 * stride)), .brief = whole > 1024 ? 0 : in_blocks(length(1024, 256)), .most_offsets = 4096}, prober.random);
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
    if (!prober.cases.home || !add(prober, CheckId::streams, test_keyed_by_value(prober)))
      streams.summary = lanes.summary;
    prober.card.cover({CheckId::batch}, Evidence::sampled);
    return;
  }

  add(prober, CheckId::streams, test_seed_repeats(prober, *levels));
  test_sharing(prober, *levels, full_schedule(prober));
  const Independence& independence = prober.independence();
  const Status& batch = prober.card[CheckId::batch];
  if (prober.can_bound() && !lanes.failed() && !batch.failed() && batch.unresolved.empty())
    add(prober, CheckId::batch, test_call_paths(prober, *levels));
  if (!independence.is_one_in_call) add(prober, CheckId::streams, test_special_seeds(prober, *levels));
  prober.card.cover({CheckId::batch, CheckId::lanes, CheckId::streams}, Evidence::sampled);
  if (prober.options.contract.dependent_within == 0) return;
  const Nearness nearness = Nearness::measure(prober);
  prober.card.facts.push_back({"dependence", nearness.text(), nearness.sum_error});
}

bool test_independence_in(Prober& prober, std::size_t group) {
  const Independence before = prober.independence();
  if (prober.signature.randomness.has_words() || before.is_one_in_call || prober.population() || group == prober.cases.home) return true;
  if (const std::optional<Levels> levels = find_levels(prober, group)) {
    const std::uint64_t longest = std::min(prober.card.covered.longest_call, std::uint64_t{1} << 18);
    Schedule few;
    for (int call = 0; call < 2; ++call) few.calls.push_back({longest, prober.fresh_seed()});
    test_sharing(prober, *levels, few);
  }
  Independence after = prober.independence();
  after.fair_lane = before.fair_lane;
  prober.rely_on(after);
  return after == before;
}

}  // namespace sraudit
