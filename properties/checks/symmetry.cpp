#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/findings/strays.hpp>

namespace sraudit {

Check judge_symmetry(const Session& session) {
  const Tolerance tolerance = session.reference.tolerance.doubled();
  std::vector<std::size_t> stretches;
  std::optional<Asymmetry> worst;
  bool follows = false;
  const auto key = [&](const Asymmetry& pair) {
    const Stretch& in = session.cast[pair.one.stretch];
    return std::tuple(in.region, -pair.difference(), std::abs(in.exponent));
  };
  for (const std::size_t stretch : session.inexact()) {
    const auto& pair = session.ledger[stretch].asymmetry;
    if (!pair || !tolerance.exceeded_by(pair->difference())) continue;
    const auto strays = [&](const Measurement& one) {
      return session.ledger[one.stretch].stray || is_explained_by_strays(session, one);
    };
    if (strays(pair->one) || strays(pair->other)) {
      follows = true;
      continue;
    }
    stretches.insert(stretches.end(), {stretch, pair->other.stretch});
    if (!worst || key(*pair) < key(*worst)) worst = pair;
  }
  std::vector<Finding> findings;
  if (worst) {
    const Probe positive = session.cast.probe(worst->one.stretch, worst->one.index);
    const Probe negative = session.cast.probe(worst->other.stretch, worst->other.index);
    findings.push_back({.message = "x and -x go away from zero with different probabilities",
                        .witness = witness_of(session, positive),
                        .expected = fmt::format("{} goes away from zero {}", name_input(session, positive),
                                                describe_frequency(session, worst->one)),
                        .observed = fmt::format("{} does so {}", name_input(session, negative),
                                                describe_frequency(session, worst->other)),
                        .replay = replay_of(session, positive)});
    set_extent(session, CheckId::symmetry, stretches, findings.back());
  }
  return conclude(session, CheckId::symmetry, std::move(findings), follows ? follows_from_strays : "", follows);
}

}  // namespace sraudit
