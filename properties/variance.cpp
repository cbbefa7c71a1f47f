#include <fmt/format.h>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/explanation.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {

/// A result that is a or b, and b with probability P, has the variance P(1 - P) in gaps squared. So this check has
/// nothing of its own to measure.
Check judge_variance(const Session& session) {
  const Check neighbors = judge_neighbors(session);
  const Check probability = judge_probability(session);
  Check check{.verdict = probability.verdict, .evidence = probability.evidence, .summary = "follows from probability"};
  if (neighbors.verdict == Verdict::fail ||
      (check.verdict == Verdict::pass && neighbors.verdict == Verdict::inconclusive)) {
    return {.verdict = neighbors.verdict, .evidence = neighbors.evidence, .summary = "follows from neighbors"};
  }
  if (check.verdict == Verdict::pass) check.summary.clear();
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
