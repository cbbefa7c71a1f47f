#include <sraudit/properties/counting/thresholds.hpp>

namespace sraudit {

std::vector<bool> goes_up(Prober& prober, const Gap& gap, const FixedDraws& draws,
                          std::span<const std::uint64_t> positions) {
  std::vector<bool> up(draws.lanes);
  Call call = prober.runner.prepare(Runner::padded(draws.lanes));
  call.seed = draws.seed;
  std::vector<Probe> probes(draws.lanes);
  std::ranges::transform(positions, probes.begin(), gap.at);
  std::vector<Code> numbers(call.size, probes.back().x);
  std::ranges::transform(probes, numbers.begin(), &Probe::x);
  prober.cases.load(call, numbers);
  for (std::size_t i = 0; i < call.size && !draws.words.empty(); ++i)
    call.words.set(i, draws.words[std::min(i, draws.lanes - 1)]);
  prober.run(call);
  for (std::size_t lane = 0; lane < draws.lanes; ++lane)
    up[lane] = prober.cases.judge(probes[lane], call.y().get(lane)) == Outcome::up;
  return up;
}

std::vector<std::uint64_t> recover_thresholds(Prober& prober, const Gap& gap, const FixedDraws& draws) {
  // The last position known to go down. No representable input is run: a kernel may take no draw for one.
  std::vector<std::uint64_t> below(draws.lanes, 0);
  std::vector<std::uint64_t> tried(draws.lanes);
  for (std::uint64_t step = std::bit_floor(gap.size - 1); step > 0; step /= 2) {
    std::ranges::transform(below, tried.begin(),
                           [&](std::uint64_t position) { return std::min(position + step, gap.size - 1); });
    const std::vector<bool> up = goes_up(prober, gap, draws, tried);
    for (std::size_t lane = 0; lane < draws.lanes; ++lane) below[lane] = up[lane] ? below[lane] : tried[lane];
  }
  for (std::uint64_t& position : below) ++position;
  return below;
}

}  // namespace sraudit
