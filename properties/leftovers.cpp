// A kernel often has other code for short calls, and for the elements left over from whole vectors or threads.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/dependence.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/probes.hpp>
#include <sraudit/properties/sampler.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

/// The calls that each stretch gets.
constexpr std::size_t quick_look = 10;

/// The last `counted` elements of calls of one length, on one input.
struct Trial {
  Probe probe;
  std::size_t length = 0;
  std::size_t counted = 0;
  std::size_t calls = 0;
};

/// The trial's draws against those of long, plain calls. The first event is being the trial's, the second going up.
stats::PairCounts compare(Session& session, const Trial& trial) {
  std::uint64_t ups = 0;
  for (std::size_t call = 0; call < trial.calls; ++call) {
    const Outcomes outcomes = Outcomes::draw(session, Pattern::of(trial.probe), trial.length);
    if (trial.counted == trial.length) ups += outcomes.ups();
    for (std::size_t i = 1; trial.counted < trial.length && i <= trial.counted; ++i)
      ups += outcomes[trial.length - i] ? 1 : 0;
  }
  const std::uint64_t draws = trial.calls * trial.counted;
  // The plain call is always too long for a kernel's short path.
  Cell usual{.probe = trial.probe, .wanted = std::max<std::uint64_t>(4 * draws, 2048)};
  draw(session, {&usual, 1});
  return stats::two_samples(ups, draws, usual.ups, usual.draws);
}

std::vector<Trial> plan(const Session& session, const Levels& levels) {
  std::vector<Trial> trials;
  const auto calls = [&](std::uint64_t standard) { return session.scaled(standard, standard / 4); };
  for (const Probe& middle : levels.regions) {
    const Stretch& in = session.cast.of(middle);
    // Just under 2^-8, a kernel of eight bits or fewer never goes up.
    const auto rare =
        in.floor == 0 ? std::nullopt : std::optional(session.cast.probe(middle.stretch, input_near(in, 0x1.fp-9)));
    trials.insert(trials.end(),
                  {{middle, 3, 3, calls(128)}, {middle, 100, 100, calls(32)}, {middle, 4099, 3, calls(32)}});
    if (rare) trials.insert(trials.end(), {{*rare, 7, 7, calls(1024)}, {*rare, 1000, 1000, calls(16)}});
  }
  trials.push_back({levels.middle, session.scaled(65536, 32768) + 3, 1, calls(32)});
  for (const Probe& probe : levels.elsewhere) trials.push_back({probe, 3, 3, quick_look});
  return trials;
}

}  // namespace

std::optional<Finding> test_leftovers(Session& session, const Levels& levels) {
  constexpr double worth_confirming = 4;
  std::vector<std::pair<double, Trial>> suspects;
  for (const Trial& trial : plan(session, levels)) {
    // The many quick looks need a higher score to stand out.
    const double score = stats::surprise(compare(session, trial)) - (trial.calls == quick_look ? worth_confirming : 0);
    if (score >= worth_confirming) suspects.emplace_back(score, trial);
  }
  std::ranges::stable_sort(suspects, std::greater(), [](const auto& suspect) { return std::ilogb(suspect.first); });
  for (auto [score, trial] : std::span(suspects).first(std::min<std::size_t>(suspects.size(), 3))) {
    trial.calls *= static_cast<std::size_t>(std::ceil(80 / score));
    trial.calls = std::min<std::size_t>(trial.calls, session.remaining() / 8 / trial.length);
    const stats::PairCounts counts = compare(session, trial);
    if (stats::log_p_dependent(counts) > session.alarms.spend()) continue;
    Finding finding{
        .message =
            trial.counted == trial.length
                ? fmt::format("a call of {} elements is rounded otherwise than a long one", trial.length)
                : fmt::format("the end of a call of {} elements is rounded otherwise than the rest", trial.length),
        .witness = witness_of(session, trial.probe),
        .expected = fmt::format("in long calls {} went up in {} of {} draws", name_input(session, trial.probe),
                                count_text(counts.second - counts.both), count_text(counts.pairs - counts.first)),
        .observed = fmt::format("there it went up in {} of {}", count_text(counts.both), count_text(counts.first)),
        .fix = "round short calls and leftover elements by the same rule, with as many random bits"};
    finding.witness->index = trial.length - 1;
    finding.witness->length = trial.length;
    return finding;
  }
  return std::nullopt;
}

}  // namespace sraudit
