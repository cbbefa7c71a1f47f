#include <sraudit/properties/sampling/naming.hpp>

#include <cmath>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

/// Rounding x + noise to nearest even settles a tie by the parity of the gap, and so looks like one rule in half of
/// them.
bool tie_holds_in_other_gaps(CastSession& session, const Behaviour& behaviour) {
  const int bits = behaviour.rule.bits;
  const std::uint64_t draws = (std::uint64_t{32} << std::min(bits, 32)) * cost_of_draw(session);
  if (behaviour.kind != Behaviour::Kind::rule || bits == 0 || draws > session.remaining() / 16) return true;
  for (const std::size_t stretch : session.inexact(session.cast[*session.home].region)) {
    const Stretch& in = session.cast[stretch];
    const std::uint64_t gap = in.floor % 2 == session.cast[*session.home].floor % 2 ? 1 : 0;
    if (gap >= in.whole_gaps() || in.dropped <= bits) continue;
    Cell cell{.probe = session.cast.probe(stretch, input_near(in, std::ldexp(1, -bits - 1), gap)), .wanted = draws};
    const double due = to_double(behaviour.probability(in, cell.probe.index));
    cell.allowed = {due, due};
    draw(session, {&cell, 1});
    return cell.score() < 20;
  }
  return true;
}

}  // namespace

void name_rule(CastSession& session) {
  if (!session.home || session.options.at || session.population() || session.cast[*session.home].whole_gaps() == 0)
    return;
  const std::uint64_t before = session.evaluations();
  session.naming = name_by_thresholds(session);
  if (!session.naming) session.naming = name_by_ladder(session);
  if (!session.naming) return;
  session.naming->evaluations = session.evaluations() - before;
  if (!tie_holds_in_other_gaps(session, session.behaviours[session.naming->behaviours.front()]))
    return session.naming.reset();
  session.ledger[*session.home].fitting = session.naming->behaviours;
}

}  // namespace sraudit
