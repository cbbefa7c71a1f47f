#include <sraudit/properties/counting/thresholds.hpp>

namespace sraudit {

Gap Gap::in(const Cast& cast, std::size_t stretch) {
  const Stretch& in = cast[stretch];
  return {in.negative, in.first_rank, std::uint64_t{1} << in.dropped, cast.probe(stretch, 1)};
}

std::optional<Gap> Gap::next_to_zero(const Session& session, bool negative) {
  std::optional<Gap> gap;
  for (const std::size_t stretch : session.inexact(Region::near_zero)) {
    const Stretch& in = session.cast[stretch];
    if (in.negative == negative) gap = {negative, 0, in.first_rank + in.size, session.cast.probe(stretch, 0)};
  }
  return session.options.at ? std::nullopt : gap;
}

std::vector<bool> goes_up(Session& session, const Gap& gap, const FixedDraws& draws,
                          std::span<const std::uint64_t> positions) {
  std::vector<bool> up(draws.lanes);
  Call call = session.runner.prepare(Runner::padded(draws.lanes));
  call.seed = draws.seed;
  for (std::size_t i = 0; i < call.size; ++i) {
    const std::size_t lane = std::min(i, draws.lanes - 1);
    call.x().set(i, session.signature.from.encode(gap.negative, gap.first_rank + positions[lane]));
    if (!draws.words.empty()) call.words.set(i, draws.words[lane]);
  }
  session.run(call);
  for (std::size_t lane = 0; lane < draws.lanes; ++lane)
    up[lane] = session.cast.judge(gap.sample, call.y().get(lane)) == Outcome::up;
  return up;
}

std::vector<std::uint64_t> recover_thresholds(Session& session, const Gap& gap, const FixedDraws& draws) {
  // The last position known to go down. No representable input is run: a kernel may take no draw for one.
  std::vector<std::uint64_t> below(draws.lanes, 0);
  std::vector<std::uint64_t> tried(draws.lanes);
  for (std::uint64_t step = std::bit_floor(gap.size - 1); step > 0; step /= 2) {
    std::ranges::transform(below, tried.begin(),
                           [&](std::uint64_t position) { return std::min(position + step, gap.size - 1); });
    const std::vector<bool> up = goes_up(session, gap, draws, tried);
    for (std::size_t lane = 0; lane < draws.lanes; ++lane) below[lane] = up[lane] ? below[lane] : tried[lane];
  }
  for (std::uint64_t& position : below) ++position;
  return below;
}

}  // namespace sraudit
