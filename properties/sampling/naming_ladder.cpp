#include <sraudit/properties/sampling/naming.hpp>

#include <cmath>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

/// A rival is out once the leader is e^rival_margin times as likely.
constexpr double rival_margin = 20;

/// Behaviours that agree on every rung.
struct Hypothesis {
  std::vector<std::uint16_t> behaviours;
  /// For each rung, the square roots of the chances of going up and down.
  std::vector<std::pair<double, double>> roots;
  double log_likelihood = 0;
  /// The rung that best tells it from the current leader, and the squared Hellinger distance there.
  std::size_t rung = 0;
  double distance = 0;
};

/// The ties and the ends of the steps of every bit count, from both ends of the gap, for both signs.
std::vector<Probe> rungs_of(const CastSession& session) {
  std::vector<Probe> rungs;
  for (const auto stretch : {session.home, session.cast[*session.home].mirror}) {
    if (!stretch) continue;
    const std::uint64_t size = std::uint64_t{1} << session.cast[*stretch].dropped;
    std::set<std::uint64_t> positions{1, size - 1};
    for (std::uint64_t step = size / 2; step > 0 && step >= size >> 24; step /= 2) {
      for (const std::uint64_t near : {step - 1, step, step + 1}) positions.insert({near, size - near});
    }
    for (const std::uint64_t position : positions) {
      if (position > 0 && position < size) rungs.push_back(session.cast.probe(*stretch, position));
    }
  }
  return rungs;
}

std::vector<Hypothesis> hypotheses_of(const CastSession& session, std::span<const Probe> rungs) {
  std::vector<Hypothesis> hypotheses;
  std::map<std::vector<Fixed>, std::size_t> index_of;
  for (std::size_t index = 0; index < session.behaviours.size(); ++index) {
    // An excess finer than the inputs' own spacing would be a rival that no affordable sample can beat.
    const Behaviour& behaviour = session.behaviours[index];
    const bool too_fine =
        behaviour.kind == Behaviour::Kind::inclusive && behaviour.amount > session.cast[*session.home].dropped;
    if (!behaviour.is_exact() || too_fine) continue;
    std::vector<Fixed> ups;
    for (const Probe& rung : rungs) ups.push_back(behaviour.probability(session.cast.of(rung), rung.index));
    const auto [entry, added] = index_of.try_emplace(ups, hypotheses.size());
    if (added) {
      hypotheses.emplace_back();
      for (const Fixed up : ups)
        hypotheses.back().roots.emplace_back(std::sqrt(to_double(up)), std::sqrt(to_double(certain - up)));
    }
    hypotheses[entry->second].behaviours.push_back(static_cast<std::uint16_t>(index));
  }
  return hypotheses;
}

void compare_with(const Hypothesis& leader, Hypothesis& rival) {
  rival.distance = 0;
  for (std::size_t rung = 0; rung < leader.roots.size(); ++rung) {
    const double up = leader.roots[rung].first - rival.roots[rung].first;
    const double down = leader.roots[rung].second - rival.roots[rung].second;
    if (up * up + down * down > rival.distance) rival.distance = up * up + down * down, rival.rung = rung;
  }
}

double log_chance(double root, std::uint64_t times) {
  return times == 0 ? 0 : 2 * static_cast<double>(times) * std::log(root);
}

}  // namespace

std::optional<Naming> name_by_ladder(CastSession& session) {
  const std::vector<Probe> rungs = rungs_of(session);
  std::vector<Hypothesis> all = hypotheses_of(session, rungs);
  auto left = static_cast<double>(
      std::min(session.remaining(), session.scaled(std::uint64_t{1} << 24, std::uint64_t{1} << 22)));
  const auto cost = static_cast<double>(cost_of_draw(session));
  const Hypothesis* compared = nullptr;
  while (true) {
    const Hypothesis& leader = *std::ranges::max_element(all, {}, &Hypothesis::log_likelihood);
    if (!std::isfinite(leader.log_likelihood)) return std::nullopt;
    const Hypothesis* easiest = nullptr;
    double hardest = 2;
    for (Hypothesis& rival : all) {
      if (&rival == &leader || !std::isfinite(rival.log_likelihood)) continue;
      if (compared != &leader) compare_with(leader, rival);
      if (rival.log_likelihood < leader.log_likelihood - rival_margin) continue;
      if (easiest == nullptr || rival.distance > easiest->distance) easiest = &rival;
      hardest = std::min(hardest, rival.distance);
    }
    compared = &leader;
    if (easiest == nullptr) return Naming{leader.behaviours};

    // Draws worth about four nats. Past sixteen bits, go on only if the last rival too can be beaten.
    const double draws = std::max(4 / easiest->distance, 64.0) * cost;
    if (draws + Runner::vector_length > left || (draws > 0x1p18 && cost * rival_margin / hardest > left))
      return std::nullopt;
    Cell cell{.probe = rungs[easiest->rung], .wanted = Runner::padded(static_cast<std::uint64_t>(draws))};
    const std::size_t rung = easiest->rung;
    draw(session, {&cell, 1});
    if (cell.astray) return std::nullopt;
    left -= cost * static_cast<double>(cell.draws);
    for (Hypothesis& one : all) {
      one.log_likelihood +=
          log_chance(one.roots[rung].first, cell.ups) + log_chance(one.roots[rung].second, cell.draws - cell.ups);
    }
  }
}

}  // namespace sraudit
