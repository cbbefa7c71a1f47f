#include <sraudit/properties/exhaustive/pass_plan.hpp>

#include <sraudit/properties/exhaustive/pass_meaning.hpp>

namespace sraudit {
namespace {

/// Up to 65,536 inputs, from each stretch in turn. Only a kernel that takes its bits must give the same results again.
std::vector<Probe> spot_checks(const CastSession& session, const Pass& pass, Random& random) {
  if (!session.signature.randomness.has_words()) return {};
  std::vector<Probe> probes(static_cast<std::size_t>(std::min<Wide>(pass.cost, 1 << 16)) / 64 * 64);
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const std::size_t stretch = session.scope[i % session.scope.size()];
    probes[i] = session.cast.probe(stretch, random.below(session.cast[stretch].size));
  }
  return probes;
}

/// Without `words`, the session draws them.
std::vector<Outcome> run_uncounted(CastSession& session, std::span<const Probe> probes,
                                   std::span<const std::uint64_t> words = {}) {
  std::vector<Code> x(probes.size());
  std::ranges::transform(probes, x.begin(), &Probe::x);
  const std::uint64_t before = session.evaluations();
  const std::vector<Code> y = session.evaluate(x, words);
  session.workspace.thread_state(0).evaluations -= session.evaluations() - before;
  std::vector<Outcome> outcomes(y.size());
  std::ranges::transform(probes, y, outcomes.begin(),
                         [&](const Probe& probe, Code result) { return session.cast.judge(probe, result); });
  return outcomes;
}

/// Format 2 let an input below the range have any result, and a NaN too where the destination has none. Of the NaNs,
/// an enumeration has kept enough to be judged again. The test Format2.AllElseIsJudgedAsItWas fails when more than this
/// has changed.
bool is_judged_as_in_format_2(const CastSession& session, const Pass& pass) {
  const bool sweeps_any_nan =
      pass.name == "sweep" && !session.signature.to.has_nan() && !session.options.contract.nan_gives;
  return std::ranges::none_of(session.scope, [&](std::size_t stretch) {
    const Region region = session.cast[stretch].region;
    return region == Region::below_range || (region == Region::nan && sweeps_any_nan);
  });
}

}  // namespace

PassPlan with_digests(CastSession& session, const Pass& pass, PassPlan plan) {
  Digest meaning;
  meaning.add(pass.units, pass.cases);
  add_judgement(meaning, session);
  if (pass.describe) pass.describe(meaning);

  // Not the session's draws, which every change to the probes before a pass would move.
  Random random(session.options.seed);
  const std::vector<Probe> probes = spot_checks(session, pass, random);
  std::vector<std::uint64_t> words;
  for (const Probe& probe : probes)
    meaning.add(probe.x, words.emplace_back(random.next() & low_mask(session.signature.randomness.bits)));
  Digest results;
  for (const Outcome outcome : run_uncounted(session, probes, words)) results.add(outcome);
  plan.meaning = meaning.value();
  plan.results = results.value();
  return plan;
}

std::optional<PassPlan> plan_in_format_2(CastSession& session, const Pass& pass, PassPlan plan) {
  if (!is_judged_as_in_format_2(session, pass)) return std::nullopt;
  if (!session.signature.randomness.has_words()) return plan;
  const Random before = session.random;
  const std::vector<Outcome> outcomes = run_uncounted(session, spot_checks(session, pass, session.random));
  plan.results = session.random.next();
  for (const Outcome outcome : outcomes) plan.results = mix(plan.results + static_cast<std::uint64_t>(outcome));
  session.random = before;
  return plan;
}

}  // namespace sraudit
