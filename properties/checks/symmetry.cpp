#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/checks/judge.hpp>
#include <sraudit/properties/checks/strays.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {

void judge_symmetry(const CastCases& cases, Status& status) {
  const Tolerance tolerance = cases.reference.tolerance.doubled();
  std::vector<std::size_t> stretches;
  std::optional<Asymmetry> worst;
  const auto key = [&](const Asymmetry& pair) {
    const Stretch& in = cases.cast[pair.one.stretch];
    return std::tuple(in.region, -pair.difference(), std::abs(in.exponent));
  };
  for (const std::size_t stretch : cases.inexact()) {
    const auto& pair = cases.ledger[stretch].asymmetry;
    if (!pair || !tolerance.exceeded_by(pair->difference())) continue;
    const auto strays = [&](const Measurement& one) {
      return cases.ledger[one.stretch].stray || is_explained_by_strays(cases, one);
    };
    if (strays(pair->one) || strays(pair->other)) {
      status.follow(follows_from_strays);
      continue;
    }
    stretches.insert(stretches.end(), {stretch, pair->other.stretch});
    if (!worst || key(*pair) < key(*worst)) worst = pair;
  }
  if (!worst) return;
  status.findings.push_back(asymmetry(cases, cases.probe(worst->one.stretch, worst->one.index),
                                      cases.probe(worst->other.stretch, worst->other.index), *worst));
  set_extent(cases, CheckId::symmetry, stretches, status.findings.back());
}

}  // namespace sraudit
