#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/probes.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {

Finding streams_finding(const Session& session, const Probe& probe, std::optional<std::uint64_t> seed,
                        std::size_t length, std::string message, const std::string& observed) {
  Finding finding{
      .message = std::move(message),
      .witness = witness_of(session, probe),
      .expected = "each call has draws of its own",
      .observed = fmt::format("on {}, {}", name_input(session, probe), observed),
      .fix = seed ? "hash the seed and the index together, as a counter-based generator does"
                  : "keep the generator's state between calls, and advance it by the draws that each call takes"};
  if (seed) finding.witness->seed = fmt::format("{:#x}", *seed);
  finding.witness->length = length;
  return finding;
}

std::optional<Finding> test_seed_repeats(Session& session, const Levels& levels) {
  if (!session.signature.randomness.has_seed()) return std::nullopt;
  std::vector<std::tuple<Probe, std::size_t, std::uint64_t>> calls{{levels.middle, 4096, 0}};
  for (const std::size_t length : {4096, 1, 7, 1027, 1 << 17})
    calls.emplace_back(levels.middle, std::min<std::size_t>(length, session.scaled(1 << 17, 4096)),
                       session.fresh_seed());
  for (const Probe& probe : levels.elsewhere) calls.emplace_back(probe, Runner::vector_length, session.fresh_seed());
  std::vector<Outcomes> before;
  before.reserve(calls.size());
  for (const auto& [probe, length, seed] : calls)
    before.push_back(Outcomes::draw(session, Pattern::of(probe), length, seed));
  // Backward, so that the last seed is repeated at once and the others after other calls.
  for (std::size_t i = calls.size(); i-- > 0;) {
    const auto& [probe, length, seed] = calls[i];
    const Outcomes again = Outcomes::draw(session, Pattern::of(probe), length, seed);
    if (again == before[i]) continue;
    std::size_t index = 0;
    while (again[index] == before[i][index]) ++index;
    Finding finding = streams_finding(session, probe, seed, length,
                                      seed == 0 ? "the seed 0 does not repeat" : "a seed does not repeat",
                                      fmt::format("two calls with the seed {:#x} differ at index {}", seed, index));
    finding.witness->index = index;
    finding.expected = "the same seed and inputs give the same results";
    finding.fix = "derive all randomness from the seed; audit a kernel that keeps its own state with --random hidden";
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> test_special_seeds(Session& session, const Levels& levels) {
  const Randomness& randomness = session.signature.randomness;
  if (!randomness.has_seed()) return std::nullopt;
  constexpr std::size_t length = 4096;
  const std::array seeds{std::uint64_t{0},
                         std::uint64_t{1},
                         std::uint64_t{2},
                         std::uint64_t{42},
                         low_mask(randomness.bits - 1),
                         low_mask(randomness.bits - 1) + 1,
                         low_mask(randomness.bits)};
  const double level = session.alarms.spend() - std::log(seeds.size());
  const std::uint64_t usual = Outcomes::draw(session, Pattern::of(levels.middle), length).ups();
  for (const std::uint64_t seed : seeds) {
    const std::uint64_t ups = Outcomes::draw(session, Pattern::of(levels.middle), length, seed).ups();
    if (stats::log_p_dependent(stats::two_samples(ups, length, usual, length)) > level) continue;
    Finding finding = streams_finding(
        session, levels.middle, seed, length, fmt::format("the seed {:#x} gives a degenerate stream", seed),
        fmt::format("{} of {} elements went up, and {} with a random seed", ups, length, usual));
    finding.expected = "every seed gives fair draws";
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> test_keyed_by_value(Session& session) {
  // A deterministic mode changes its mind once across a gap. A hash of the input does so all the time.
  const Stretch& in = session.cast[*session.home];
  std::set<std::uint64_t> indices;
  for (std::uint64_t gap = 0; gap < std::clamp<std::uint64_t>(in.whole_gaps(), 1, 4); ++gap) {
    for (int step = 16; step <= 48; ++step) indices.insert(input_near(in, step / 64.0, gap));
  }
  std::vector<Cell> cells;
  cells.reserve(indices.size());
  for (const std::uint64_t index : indices) cells.push_back({session.cast.probe(*session.home, index)});
  constexpr int calls = 256;
  for (int call = 0; call < calls; ++call) {
    for (Cell& cell : cells) cell.wanted = 1;
    draw(session, cells);
  }
  if (!std::ranges::all_of(cells, [](const Cell& cell) { return cell.ups % cell.draws == 0; })) return std::nullopt;
  const auto falls = std::ranges::adjacent_find(cells, [&](const Cell& one, const Cell& next) {
    return in.gap_of(one.probe.index) == in.gap_of(next.probe.index) && one.ups > next.ups;
  });
  if (falls == cells.end()) return std::nullopt;
  Finding finding =
      streams_finding(session, falls->probe, {}, 1, "the draw is keyed by the input alone, so every call repeats it",
                      fmt::format("all {} calls went up, and on the larger {} none did", calls,
                                  name_input(session, std::next(falls)->probe)));
  finding.fix = "key each draw by the call and the element's index too";
  session.independence = {.lanes = false, .calls = false, .is_keyed_by_input = true};
  return finding;
}

Check judge_streams(const Session& session) { return conclude(session, CheckId::streams); }

}  // namespace sraudit
