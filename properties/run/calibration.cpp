#include <sraudit/properties/run/calibration.hpp>

namespace sraudit {
namespace {

struct Results {
  bool zero = false;
  bool smallest_normal = false;
  bool other = false;

  bool only_zero() const { return !smallest_normal && !other; }
};

/// The kinds of result that the source value at or just below a magnitude gives. Empty where it is not to be run.
std::optional<Results> results_of(CastSession& session, const Rational& magnitude, bool strictly_below = false,
                                  std::size_t draws = 128) {
  const Format& from = session.signature.from;
  Wide rank = from.floor_rank(magnitude);
  if (rank > from.largest_rank()) return std::nullopt;
  if (strictly_below && rank > 0 && from.magnitude(static_cast<Rank>(rank)) == magnitude) --rank;
  if (rank == 0) return std::nullopt;
  const Code x = from.encode(false, static_cast<Rank>(rank));
  if (!session.may_run(x)) return std::nullopt;
  Results results;
  for (const Code y : session.evaluate(std::vector<Code>(draws, x))) {
    const Decoded got = session.cast.read(y);
    const bool zero = got.kind == Class::finite && got.rank == 0;
    const bool normal = got.kind == Class::finite && got.rank == session.signature.to.first_normal_rank();
    (zero ? results.zero : normal ? results.smallest_normal : results.other) = true;
  }
  return results;
}

Flush flush_of_results(CastSession& session) {
  const Format& to = session.signature.to;
  const Rational normal = to.magnitude(to.first_normal_rank());
  const Rational gap = to.magnitude(1);
  const auto last = results_of(session, normal, true);
  const auto subnormal = results_of(session, normal * Rational(3, 4));
  const auto mid_gap = results_of(session, normal - gap / 2);
  if (to.is_fixed() || !last || !subnormal || !mid_gap || last->other || subnormal->other || !subnormal->zero)
    return Flush::none;
  if (const auto above = results_of(session, normal); above && above->only_zero()) return Flush::none;
  if (last->only_zero()) return Flush::before;
  if (mid_gap->only_zero()) return Flush::unbounded;
  // With one bit of precision nothing lies between zero and the smallest normal value.
  if (to.fraction_bits == 0) return Flush::none;
  const auto lower = results_of(session, normal * Rational(3, 8));
  return lower && lower->smallest_normal ? Flush::gap : Flush::after;
}

bool flushes_inputs(CastSession& session) {
  const Format& from = session.signature.from;
  if (from.is_fixed()) return false;
  const Rational normal = from.magnitude(from.first_normal_rank());
  // Any rarer than this, and the flush is within the default tolerance.
  const Rational draws = std::max<Rational>(32 * session.signature.to.magnitude(1) / normal, 128);
  if (draws > session.scaled(std::uint64_t{1} << 21, 128)) return false;
  const auto below = results_of(session, normal, true, static_cast<std::size_t>(draws.floor()));
  const auto above = results_of(session, normal, false, static_cast<std::size_t>(draws.floor()));
  if (!below || !above || !below->only_zero() || above->only_zero()) return false;
  // A lost carry sends only the last gap to zero.
  const auto inside = results_of(session, normal * Rational(5, 8), false, static_cast<std::size_t>(draws.floor()));
  return !inside || inside->only_zero();
}

Flush detect_flush(CastSession& session) {
  if (!session.signature.to.has_zero) return Flush::none;
  const Flush flush = flush_of_results(session);
  return flush == Flush::none && flushes_inputs(session) ? Flush::inputs : flush;
}

/// Tries a few inputs of each sign and region. Overflow stretches of one sign are taken to agree.
void learn_spelling(CastSession& session) {
  constexpr std::size_t tries = 16;
  std::map<std::pair<Region, bool>, std::vector<std::size_t>> groups;
  for (const std::size_t stretch : session.scope)
    groups[{session.cast[stretch].region, session.cast[stretch].negative}].push_back(stretch);
  for (const auto& [key, stretches] : groups) {
    const Probe probe = session.cast.probe(stretches.front(), session.cast[stretches.front()].size / 2);
    for (const Code y : session.evaluate(std::vector<Code>(tries, probe.x))) {
      session.cast.learn(probe, y);
      if (session.cast.judge(probe, y) != Outcome::stray) session.ledger.see(probe, {}, y);
      for (std::size_t i = 1; !session.cast.of(probe).in_range() && i < stretches.size(); ++i) {
        session.cast.learn(session.cast.probe(stretches[i], 0), y);
      }
    }
  }
}

}  // namespace

void calibrate(CastSession& session) {
  const Flush declared = session.options.contract.flush;
  if (declared == Flush::detect || !session.options.at) session.seen_flush = detect_flush(session);
  if (declared == Flush::detect) {
    const Flush usual = session.signature.to.is_fixed()           ? Flush::inputs
                        : session.signature.to.fraction_bits == 0 ? Flush::after
                                                                  : Flush::before;
    session.adopt(session.seen_flush == Flush::none || session.seen_flush == Flush::gap ? usual : session.seen_flush);
  } else if (declared != Flush::none) {
    session.adopt(declared);
  }
  learn_spelling(session);
}

}  // namespace sraudit
