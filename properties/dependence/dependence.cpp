#include <sraudit/properties/dependence/dependence.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/run/probes.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

/// Empty when no input of the stretch is left to chance.
std::optional<Levels> find_levels(Session& session, std::size_t stretch) {
  const Stretch& in = session.cast[stretch];
  std::set<std::uint64_t> indices;
  for (int step = 1; step < 32; ++step) indices.insert(input_near(in, step / 32.0));
  for (int depth = 6; depth <= 24; ++depth)
    indices.insert({input_near(in, std::ldexp(1, -depth)), input_near(in, 1 - std::ldexp(1, -depth))});
  std::vector<Cell> cells;
  cells.reserve(indices.size());
  for (const std::uint64_t index : indices) cells.push_back({session.cast.probe(stretch, index)});
  // Over many calls, because one call may have only one draw.
  for (int call = 0; call < 32; ++call) {
    for (Cell& cell : cells) cell.wanted = 24;
    draw(session, cells);
  }
  const auto nearest = [&](double wanted) {
    const auto distance = [&](const Cell& cell) {
      return std::pair(std::max(std::abs(cell.frequency() - wanted), 0.08),
                       std::abs(to_double(to_fixed(cell.probe.at)) - wanted));
    };
    return *std::ranges::min_element(cells, {}, distance);
  };
  const Cell middle = nearest(middle_position);
  if (middle.ups == 0 || middle.ups == middle.draws) return std::nullopt;
  return Levels{middle.probe, nearest(0.25).probe, nearest(0.75).probe};
}

std::optional<Levels> find_levels(Session& session) {
  std::optional<Levels> levels = find_levels(session, *session.home);
  std::map<std::pair<Region, bool>, Probe> regions;
  const auto distance = [&](const Probe& probe) {
    return std::pair(std::abs(to_double(to_fixed(probe.at)) - middle_position),
                     std::abs(session.cast.of(probe).exponent));
  };
  for (const std::size_t stretch : levels ? session.inexact() : std::vector<std::size_t>{}) {
    const Stretch& in = session.cast[stretch];
    const Probe probe = middle_probe(session, stretch);
    if (to_fixed(probe.at) < certain / 16) continue;
    levels->elsewhere.push_back(probe);
    Probe& kept = regions.try_emplace({in.region, in.negative}, probe).first->second;
    if (distance(probe) < distance(kept)) kept = probe;
  }
  for (const auto& [key, probe] : regions) levels->regions.push_back(probe);
  return levels;
}

bool add(Session& session, CheckId id, std::optional<Finding> finding) {
  if (!finding) return false;
  if (std::ranges::count(session.status(id).findings, finding->message, &Finding::message) > 0) return true;
  finding->replay = session.options.command;
  session.status(id).findings.push_back(std::move(*finding));
  return true;
}

const Suspect* add_confirmed(Session& session, CheckId id, std::vector<Suspect>& suspects, bool strict) {
  const Suspect* confirmed = first_confirmed(session, suspects, strict);
  if (confirmed == nullptr) return nullptr;
  (id == CheckId::lanes ? session.independence.lanes : session.independence.calls) =
      id == CheckId::streams && !confirmed->spoils_calls;
  add(session, id, confirmed->finding());
  return confirmed;
}

/// Each step relies only on the kinds of independence that the steps before it have found.
void test_sharing(Session& session, const Levels& levels) {
  const Independence& independence = session.independence;
  const CallMatrix matrix = CallMatrix::draw(session, levels.middle, 255, 1024);
  std::vector<Suspect> between = search_between_calls(session, levels, matrix);
  Status& streams = session.status(CheckId::streams);
  const std::size_t earlier = streams.findings.size();
  const Suspect* copies = add_confirmed(session, CheckId::streams, between, true);
  const bool pools_short_calls = independence.calls && (copies == nullptr || !copies->spoils_short_calls);
  if (!pools_short_calls || test_positions(session, levels, matrix)) {
    std::vector<Suspect> within = search_within_calls(session, levels);
    add_confirmed(session, CheckId::lanes, within, false);
  }
  if (!independence.lanes && copies != nullptr && copies->needs_lanes) {
    streams.findings.resize(earlier);
    streams.unresolved = "calls cannot be compared while lanes share draws";
  }
  if (independence.lanes && copies == nullptr) add_confirmed(session, CheckId::streams, between, false);
  if (!pools_short_calls || !independence.calls) {
    session.status(CheckId::batch).unresolved = "calls of different lengths cannot be compared while they share draws";
  } else if (independence.lanes) {
    std::vector<Suspect> short_calls = search_short_calls(session, levels, matrix);
    add_confirmed(session, CheckId::lanes, short_calls, false);
  }
}

}  // namespace

Probe middle_probe(const Session& session, std::size_t stretch) {
  return session.cast.probe(stretch, input_near(session.cast[stretch], middle_position));
}

std::optional<Probe> Levels::at(const Session& session, double v) {
  std::vector<std::size_t> stretches = session.inexact(Region::near_zero);
  stretches.insert(stretches.begin(), *session.home);
  for (const std::size_t stretch : stretches) {
    const std::uint64_t index = input_near(session.cast[stretch], v);
    if (position_of(session.cast[stretch], index) == v) return session.cast.probe(stretch, index);
  }
  return std::nullopt;
}

const Suspect* first_confirmed(Session& session, std::vector<Suspect>& suspects, bool strict) {
  constexpr std::size_t most = 4;
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::priority);
  for (const Suspect& suspect : std::span(suspects).first(std::min(most, suspects.size()))) {
    if (is_confirmed(session, [&] { return suspect.log_p(strict); })) return &suspect;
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

CallMatrix CallMatrix::draw(Session& session, const Probe& probe, std::size_t length, std::size_t count,
                            std::size_t shift) {
  CallMatrix matrix{{}, std::vector(length, Outcomes(count))};
  for (std::size_t call = 0; call < count; ++call) {
    const Outcomes& outcomes = matrix.calls.emplace_back(Outcomes::draw(session, Pattern::of(probe, shift), length));
    for (std::size_t position = 0; position < length; ++position) {
      if (outcomes[position]) matrix.positions[position].set(call);
    }
  }
  return matrix;
}

void test_independence(Session& session) {
  Status& lanes = session.status(CheckId::lanes);
  Status& streams = session.status(CheckId::streams);
  const std::optional<Levels> levels = session.home ? find_levels(session) : std::nullopt;
  if (!levels) {
    lanes.applicable = streams.applicable = false;
    lanes.summary = "no result was left to chance";
    if (!session.home || !add(session, CheckId::streams, test_keyed_by_value(session))) streams.summary = lanes.summary;
    session.cover({CheckId::batch}, Evidence::sampled);
    return;
  }

  add(session, CheckId::streams, test_seed_repeats(session, *levels));
  test_sharing(session, *levels);
  const Independence& independence = session.independence;
  const Status& batch = session.status(CheckId::batch);
  if (independence.is_full() && !batch.failed() && batch.unresolved.empty())
    add(session, CheckId::batch, test_call_paths(session, *levels));
  if (independence.lanes) add(session, CheckId::streams, test_special_seeds(session, *levels));
  session.cover({CheckId::batch, CheckId::lanes, CheckId::streams}, Evidence::sampled);

  if (!independence.lanes && !streams.failed())
    streams.summary = "only exact copies were looked for, because lanes share draws";
}

bool test_independence_in(Session& session, std::size_t stretch) {
  const Independence& independence = session.independence;
  if (session.signature.randomness.has_words() || !independence.is_full() || stretch == session.home) return true;
  if (const std::optional<Levels> levels = find_levels(session, stretch)) test_sharing(session, *levels);
  return independence.is_full();
}

}  // namespace sraudit
