#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

bool ignores_high_half(Prober& prober, const Pattern& pattern) {
  const auto draw = [&](std::uint64_t seed) { return Outcomes::draw(prober, pattern, 256, seed); };
  bool low_half_counts = false;
  for (int bit = 32; bit < 96; ++bit) {
    const std::uint64_t seed = prober.fresh_seed();
    const Outcomes outcomes = draw(seed);
    if (outcomes != draw(seed ^ (bit < 64 ? std::uint64_t{1} << bit : prober.random.next() << 32))) return false;
    low_half_counts = low_half_counts || outcomes != draw(~seed);
  }
  return low_half_counts;
}

}  // namespace

void explain_shared_calls(Prober& prober, const Levels& levels, Finding& finding) {
  const Randomness& randomness = prober.signature.randomness;
  const Pattern pattern = Pattern::of(levels.middle);
  if (randomness.bits == 64 && ignores_high_half(prober, pattern)) {
    finding.cause = Cause("narrow-seed");
    finding.message = "only the low 32 bits of the seed count: " + finding.message;
    finding.fix = "key the generator by all 64 bits";
    finding.accept = randomness.has_offset ? "--random seed+offset" : "--random seed";
  }
}

Finding streams_finding(const Prober& prober, const Probe& probe, std::optional<std::uint64_t> seed, std::size_t length,
                        Cause cause, std::string message, const std::string& observed) {
  Finding finding{
      .cause = cause,
      .message = std::move(message),
      .witness = witness_of(prober.cases, probe),
      .expected = "each call has draws of its own",
      .observed = fmt::format("on {}, {}", name_input(prober.cases, probe), observed),
      .fix = seed ? "hash the seed and the index together, as a counter-based generator does"
                  : "keep the generator's state between calls, and advance it by the draws that each call takes"};
  if (seed) finding.witness->seed = fmt::format("{:#x}", *seed);
  finding.witness->length = prober.true_length(length);
  return finding;
}

Finding unrepeatable_finding(const Prober& prober, const Probe& probe, std::uint64_t seed, std::size_t length,
                             std::size_t index) {
  Finding finding = streams_finding(
      prober, probe, seed, length, "unrepeatable", seed == 0 ? "the seed 0 does not repeat" : "a seed does not repeat",
      fmt::format("two calls of {} with the seed {:#x} differ at index {}", count_text(prober.true_length(length)),
                  seed, prober.true_distance(index)));
  finding.witness->index = prober.true_distance(index);
  finding.expected = "the same seed and inputs give the same results";
  finding.fix = "derive all randomness from the seed; audit a kernel that keeps its own state with --random hidden";
  return finding;
}

std::optional<Finding> test_seed_repeats(Prober& prober, const Levels& levels) {
  if (!prober.signature.randomness.has_seed()) return std::nullopt;
  std::vector<std::tuple<Probe, std::size_t, std::uint64_t>> calls{{levels.middle, 4096, 0}};
  for (const std::size_t length : {4096, 1, 7, 1027, 1 << 17})
    calls.emplace_back(levels.middle, std::min<std::size_t>(length, prober.scaled(1 << 17, 4096)), prober.fresh_seed());
  for (const Probe& probe : levels.elsewhere) calls.emplace_back(probe, Runner::vector_length, prober.fresh_seed());
  std::vector<Outcomes> before;
  before.reserve(calls.size());
  for (const auto& [probe, length, seed] : calls)
    before.push_back(Outcomes::draw(prober, Pattern::of(probe), length, seed));
  // Backward, so that the last seed is repeated at once and the others after other calls.
  for (std::size_t i = calls.size(); i-- > 0;) {
    const auto& [probe, length, seed] = calls[i];
    const Outcomes again = Outcomes::draw(prober, Pattern::of(probe), length, seed);
    if (again == before[i]) continue;
    std::size_t index = 0;
    while (again[index] == before[i][index]) ++index;
    return unrepeatable_finding(prober, probe, seed, again.size(), index);
  }
  return std::nullopt;
}

std::optional<Finding> test_special_seeds(Prober& prober, const Levels& levels) {
  const Randomness& randomness = prober.signature.randomness;
  if (!randomness.has_seed()) return std::nullopt;
  const std::size_t length = prober.allowed(4096);
  const std::array seeds{std::uint64_t{0},
                         std::uint64_t{1},
                         std::uint64_t{2},
                         std::uint64_t{42},
                         low_mask(randomness.bits - 1),
                         low_mask(randomness.bits - 1) + 1,
                         low_mask(randomness.bits)};
  const double level = (prober.card.alarms.spend() - std::log(seeds.size())) * prober.independence().sharers(length);
  const std::uint64_t usual = Outcomes::draw(prober, Pattern::of(levels.middle), length).ups();
  for (const std::uint64_t seed : seeds) {
    const std::uint64_t ups = Outcomes::draw(prober, Pattern::of(levels.middle), length, seed).ups();
    if (stats::log_p_dependent(stats::two_samples(ups, length, usual, length)) > level) continue;
    Finding finding =
        streams_finding(prober, levels.middle, seed, length, "degenerate-seed",
                        fmt::format("the seed {:#x} gives a degenerate stream", seed),
                        fmt::format("{} of {} elements went up, and {} with a random seed", ups, length, usual));
    finding.expected = "every seed gives fair draws";
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> test_keyed_by_value(Prober& prober) {
  // A deterministic mode changes its mind once across a gap. A hash of the input does so all the time.
  std::vector<double> positions;
  for (int step = 16; step <= 48; ++step) positions.push_back(step / 64.0);
  const std::uint64_t gaps = std::clamp<std::uint64_t>(prober.cases.groups[*prober.cases.home].gaps, 1, 4);
  std::vector<Cell> cells = cells_near(prober.cases, *prober.cases.home, positions, gaps);
  constexpr int calls = 256;
  for (int call = 0; call < calls; ++call) {
    for (Cell& cell : cells) cell.wanted = 1;
    draw(prober, cells);
  }
  if (!std::ranges::all_of(cells, [](const Cell& cell) { return cell.ups % cell.draws == 0; })) return std::nullopt;
  const auto falls = std::ranges::adjacent_find(cells, [](const Cell& one, const Cell& next) {
    return position_of(one.probe) < position_of(next.probe) && one.ups > next.ups;
  });
  if (falls == cells.end()) return std::nullopt;
  Finding finding = streams_finding(prober, falls->probe, {}, 1, "keyed-by-input",
                                    "the draw is keyed by the input alone, so every call repeats it",
                                    fmt::format("all {} calls went up, and on the larger {} none did", calls,
                                                name_input(prober.cases, std::next(falls)->probe)));
  finding.fix = "key each draw by the call and the element's index too";
  weigh_steps(finding, 1);
  prober.rely_on({.is_one_in_call = true, .calls = Independence::Calls::keyed});
  return finding;
}

}  // namespace sraudit
