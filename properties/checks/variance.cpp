#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/explanation.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {

Check variance_from(const Check& neighbors, const Check& probability) {
  const bool by_neighbors = neighbors.verdict == Verdict::fail ||
                            (probability.verdict == Verdict::pass && neighbors.verdict == Verdict::inconclusive);
  const Check& cause = by_neighbors ? neighbors : probability;
  const char* summary = by_neighbors ? "follows from neighbors" : "follows from probability";
  return {"variance", cause.verdict, cause.evidence, cause.verdict == Verdict::pass ? "" : summary};
}

Check judge_variance(const Session& session) {
  const Check neighbors = judge_neighbors(session);
  Check check = variance_from(neighbors, judge_probability(session));
  if (neighbors.verdict == Verdict::fail) return check;
  if (const auto worst = choose_witness(session, session.inexact(), &Record::worst, session.reference.tolerance)) {
    const auto variance = [](const Rational& up) { return share_text(up * (1 - up)); };
    const Probe probe = session.cast.probe(worst->stretch, worst->index);
    check.summary +=
        fmt::format(": at {} it is {} of a gap squared, and {} is {}", name_input(session, probe),
                    variance(to_rational(worst->up)), session.reference.rule ? "the rule's" : "(a - x)(x - b)",
                    variance(session.reference.exact_probability(session.cast.of(probe).negative, probe.at)));
  }
  return check;
}

}  // namespace sraudit
