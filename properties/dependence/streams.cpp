#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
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

/// The period of a generator whose stream goes on from call to call, or 0.
std::size_t period_of(Prober& prober, const Pattern& pattern) {
  // An odd length, as a call that starts afresh goes on rightly after any whole number of periods.
  const std::size_t length = std::min<std::uint64_t>(prober.remaining() / 8, Workspace::longest_call - 64) | 1;
  const Outcomes first = Outcomes::draw(prober, pattern, length);
  const Outcomes next = Outcomes::draw(prober, pattern, std::min<std::size_t>(length, 4096));
  const auto lag = static_cast<std::size_t>(find_replay(first, first).lag);
  for (std::size_t period = 2; period <= lag; ++period) {
    const auto at = [&](std::size_t i) { return i < length ? first[i] : next[i - length]; };
    const auto repeats = [&](std::size_t i) { return at(i) == at(i - period); };
    if (lag % period == 0 && length % period != 0 &&
        std::ranges::all_of(std::views::iota(period, length + next.size()), repeats))
      return period;
  }
  return 0;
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
  } else if (const std::size_t period = randomness.has_seed() ? 0 : period_of(prober, pattern); period != 0) {
    finding.cause = Cause("short-period");
    finding.message = fmt::format("the generator comes round every {} draws, so that {}",
                                  count_text(prober.true_distance(period)), finding.message);
    finding.fix = "use a generator with a far longer period";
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
  finding.witness->length = length;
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
    Finding finding = streams_finding(prober, probe, seed, length, "unrepeatable",
                                      seed == 0 ? "the seed 0 does not repeat" : "a seed does not repeat",
                                      fmt::format("two calls with the seed {:#x} differ at index {}", seed, index));
    finding.witness->index = index;
    finding.expected = "the same seed and inputs give the same results";
    finding.fix = "derive all randomness from the seed; audit a kernel that keeps its own state with --random hidden";
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> test_special_seeds(Prober& prober, const Levels& levels) {
  const Randomness& randomness = prober.signature.randomness;
  if (!randomness.has_seed()) return std::nullopt;
  constexpr std::size_t length = 4096;
  const std::array seeds{std::uint64_t{0},
                         std::uint64_t{1},
                         std::uint64_t{2},
                         std::uint64_t{42},
                         low_mask(randomness.bits - 1),
                         low_mask(randomness.bits - 1) + 1,
                         low_mask(randomness.bits)};
  const double level = prober.card.alarms.spend() - std::log(seeds.size());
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
  prober.independence = {.lanes = false, .calls = false, .is_keyed_by_input = true};
  return finding;
}

}  // namespace sraudit
