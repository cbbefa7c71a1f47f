#include <sraudit/properties/cast/remarks.hpp>

#include <fmt/ranges.h>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {

void report_overflow_chance(CastSession& session) {
  const auto stretch =
      std::ranges::find(session.scope, Region::just_past, [&](std::size_t one) { return session.cast[one].region; });
  if (stretch == session.scope.end() || session.options.word) return;
  const Probe probe = session.cast.probe(*stretch, session.cast[*stretch].size / 2);
  constexpr std::size_t draws = 4096;
  const auto ups = std::ranges::count(session.evaluate(std::vector<Code>(draws, probe.x)), Outcome::up,
                                      [&](Code y) { return session.cast.judge(probe, y); });
  if (ups > 0)
    session.card[CheckId::overflow].summary =
        fmt::format("{} overflows in {:.0f}% of draws", session.signature.from.describe(probe.x),
                    100.0 * static_cast<double>(ups) / draws);
}

void report_below_range(CastSession& session) {
  const auto x = session.signature.from.code_of(session.signature.to.magnitude(1) * -3);
  if (!x || session.signature.to.is_signed() || session.options.at || !session.may_run(*x)) return;
  const Code y = session.evaluate({&*x, 1}).front();
  session.card.facts.push_back(
      {"below-range",
       fmt::format("{} gives {}", name_input(session, session.cast.probe_of(*x)), name_result(session, y))});
}

void report_frequencies(CastSession& session) {
  const Stretch& in = session.cast[*session.home];
  std::vector<std::string> seen;
  for (const double v : {0.25, 0.5, 0.75}) {
    Cell cell{.probe = session.cast.probe(*session.home, input_near(in, v)), .wanted = session.scaled(1 << 16, 1024)};
    draw(session, {&cell, 1});
    seen.push_back(
        fmt::format("{:.3g}% at {:.3g} of a gap", 100 * cell.frequency(), position_of(in, cell.probe.index)));
  }
  session.card.facts.push_back(
      {"went-up", fmt::format("{}. These bound nothing, because draws are shared", fmt::join(seen, ", "))});
}

void note_borderline(CastSession& session) {
  const auto& fitting = session.ledger[*session.home].fitting;
  if (fitting->empty() || session.reference.rule || session.behaviours[fitting->front()].kind != Behaviour::Kind::rule)
    return;
  const FiniteRule rule = session.behaviours[fitting->front()].rule;
  const Rational worst = rule.bits == 0 ? 0 : worst_bias(rule, dropping_bits(session.cast[*session.home].dropped));
  if (session.reference.tolerance.exceeded_by(to_fixed(worst)) &&
      !choose_witness(session, session.inexact(), &Record::worst, session.reference.tolerance)) {
    session.card.notes.push_back(
        fmt::format("The rule {} errs by up to {}, which would fail if its words could be counted. No sample shows an "
                    "error beyond the tolerance.",
                    rule.name(), share_text(worst)));
  }
}

}  // namespace sraudit
