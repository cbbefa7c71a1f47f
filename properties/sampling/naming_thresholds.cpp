#include <sraudit/properties/sampling/naming.hpp>

#include <cmath>
#include <sraudit/properties/counting/thresholds.hpp>

namespace sraudit {
namespace {

/// Evaluations for one sign, so that both take less than 2^16.
constexpr std::size_t evaluations_each = 28'000;
constexpr std::size_t most_lanes = 1024;
constexpr int checks = 4;
/// A behaviour displaces a simpler one only when it is e^simpler_margin times as likely.
constexpr double simpler_margin = 20;

/// Empty when the lanes do not keep to their thresholds.
std::optional<std::vector<std::uint64_t>> fixed_thresholds(CastSession& session, std::size_t stretch) {
  const Gap gap = session.gap_for(stretch).value();
  const std::size_t calls = session.cast[stretch].dropped + checks;
  FixedDraws draws{std::min(most_lanes, evaluations_each / calls / Runner::vector_length * Runner::vector_length)};
  if (session.signature.randomness.has_seed()) draws.seed = session.fresh_seed();
  for (std::size_t lane = 0; session.signature.randomness.has_words() && lane < draws.lanes; ++lane) {
    draws.words.push_back(session.random.next() & low_mask(session.signature.randomness.bits));
  }
  std::vector<std::uint64_t> thresholds = recover_thresholds(session, gap, draws);
  std::vector<std::uint64_t> positions(draws.lanes);
  for (int check = 0; check < checks; ++check) {
    for (std::size_t lane = 0; lane < draws.lanes; ++lane) {
      const std::uint64_t position = check < 2 ? thresholds[lane] - check : session.random.below(gap.size);
      positions[lane] = std::clamp<std::uint64_t>(position, 1, gap.size - 1);
    }
    const std::vector<bool> up = goes_up(session, gap, draws, positions);
    for (std::size_t lane = 0; lane < draws.lanes; ++lane) {
      if (up[lane] != (positions[lane] >= thresholds[lane])) return std::nullopt;
    }
  }
  return thresholds;
}

/// The chance that a draw's threshold is at most this position.
Fixed share_up_to(const Behaviour& behaviour, const Stretch& in, std::uint64_t position) {
  return position >> in.dropped != 0 ? certain : behaviour.probability(in, position);
}

double log_likelihood(const Behaviour& behaviour, const Stretch& in, std::span<const std::uint64_t> thresholds) {
  double sum = 0;
  for (const std::uint64_t threshold : thresholds) {
    const Fixed step = share_up_to(behaviour, in, threshold) - share_up_to(behaviour, in, threshold - 1);
    if (step <= 0) return -std::numeric_limits<double>::infinity();
    sum += std::log(to_double(step));
  }
  return sum;
}

/// Whether the thresholds are spread over the gap as the behaviour says.
bool spread_agrees(const Behaviour& behaviour, const Stretch& in, std::span<const std::uint64_t> thresholds) {
  for (std::uint64_t eighth = 1; eighth < 8; ++eighth) {
    const auto position = static_cast<std::uint64_t>((Wide{eighth} << in.dropped) / 8);
    const double share = to_double(share_up_to(behaviour, in, position));
    const auto below =
        std::ranges::count_if(thresholds, [&](std::uint64_t threshold) { return threshold <= position; });
    if (stats::surprise(below, thresholds.size(), {share, share}) > 20) return false;
  }
  return true;
}

}  // namespace

std::optional<Naming> name_by_thresholds(CastSession& session) {
  if (session.signature.randomness.kind == Randomness::Kind::hidden) return std::nullopt;
  std::vector<std::pair<const Stretch*, std::vector<std::uint64_t>>> recovered;
  for (const auto stretch : {session.home, session.cast[*session.home].mirror}) {
    if (!stretch) continue;
    auto thresholds = fixed_thresholds(session, *stretch);
    if (!thresholds) return std::nullopt;
    recovered.emplace_back(&session.cast[*stretch], std::move(*thresholds));
  }

  // A finer rule can give a coarser one's thresholds, but is less likely to by a factor for each of them.
  Naming naming;
  double best = std::numeric_limits<double>::lowest();
  for (std::size_t index = 0; index < session.behaviours.size(); ++index) {
    const Behaviour& behaviour = session.behaviours[index];
    double sum = behaviour.is_exact() ? 0 : -std::numeric_limits<double>::infinity();
    for (const auto& [in, thresholds] : recovered)
      sum += std::isfinite(sum) ? log_likelihood(behaviour, *in, thresholds) : 0;
    if (sum > best + simpler_margin) best = sum, naming.behaviours.clear();
    if (sum == best) naming.behaviours.push_back(static_cast<std::uint16_t>(index));
  }
  const auto agrees = [&](const auto& one) {
    return spread_agrees(session.behaviours[naming.behaviours.front()], *one.first, one.second);
  };
  return !naming.behaviours.empty() && std::ranges::all_of(recovered, agrees) ? std::optional(naming) : std::nullopt;
}

}  // namespace sraudit
