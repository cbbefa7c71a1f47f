#include <sraudit/properties/exhaustive/pass_meaning.hpp>

namespace sraudit {
namespace {

/// The ends of a stretch, and a few inputs from all over it.
std::array<std::uint64_t, 6> trial_inputs(const Stretch& in) {
  Random random(in.first);
  return {0, 1 % in.size, in.size - 1, random.below(in.size), random.below(in.size), random.below(in.size)};
}

/// Results of every kind, with both signs: those around the input's magnitude, the ends of the range, infinity and NaN.
std::vector<Code> trial_results(const CastSession& session, const Probe& probe) {
  const Format& to = session.signature.to;
  const Format& from = session.signature.from;
  const Format& written = session.signature.result_format();
  const Decoded x = from.decode(probe.x);
  const Wide floor = x.kind == Class::finite && x.rank > 0 ? to.locate(from.dyadic(x.rank)).floor : 0;
  std::vector<Code> results{0, low_mask(8 * written.bytes())};
  for (const bool negative : {false, true}) {
    if (negative && !written.is_signed()) continue;
    if (written.has_infinity) results.push_back(written.infinity(negative));
    if (written.has_nan()) results.push_back(written.quiet_nan(negative));
    if (negative && !to.is_signed()) continue;
    const Wide largest = session.cast.largest(negative);
    for (const Wide rank : {Wide{0}, Wide{1}, Wide{to.first_normal_rank()}, floor - 1, floor, floor + 1, floor + 2,
                            largest - 1, largest}) {
      if (rank <= largest && (rank > 0 || to.has_zero))
        results.push_back(session.cast.result(negative, static_cast<Rank>(rank)));
    }
  }
  return results;
}

void add_layout(Digest& digest, const Layout* layout) {
  digest.add(layout != nullptr);
  if (layout == nullptr) return;
  digest.add(layout->bits(), layout->unused(), layout->word(0));
  for (int bit = 0; bit < layout->bits(); ++bit)
    digest.add(layout->word(std::uint64_t{1} << bit), layout->word(mix(bit + 1) & layout->largest()));
}

}  // namespace

void add_judgement(Digest& digest, const CastSession& session) {
  const Cast& cast = session.cast;
  digest.add(session.signature.randomness.bits, session.reference.tolerance.slack());
  for (const bool negative : {false, true}) add_layout(digest, session.declared_layout(negative));
  for (const std::size_t stretch : session.scope) {
    const Stretch& in = cast[stretch];
    digest.add(stretch, in.region, in.negative, in.first, in.step, in.size, in.offset, in.dropped, in.floor,
               in.rank_step, in.flushed, in.mirror.value_or(stretch));
    for (const std::uint64_t index : trial_inputs(in)) {
      const Probe probe = cast.probe(stretch, index);
      if (in.in_range()) digest.add(session.reference.probability(in.negative, probe.at));
      for (const Code y : trial_results(session, probe)) digest.add(cast.judge(probe, y), cast.read(y).kind);
    }
  }
}

void add_behaviours(Digest& digest, const CastSession& session) {
  for (const Behaviour& behaviour : session.behaviours) {
    const FiniteRule rule = behaviour.rule;
    digest.add(behaviour.kind, rule.rule, rule.bits, rule.on_signed_values, rule.inclusive, behaviour.amount,
               behaviour.quantum.value_or(0), behaviour.is_exact() ? 0 : Behaviour::leeway);
    if (!session.home) continue;
    const Stretch& in = session.cast[*session.home];
    for (const std::uint64_t index : trial_inputs(in)) digest.add(behaviour.probability(in, index));
  }
}

void add_units(Digest& digest, const InputUnits& units) {
  digest.add(units.size(), units.length());
  // There may be 2^54 of them, and a change in how they are cut moves all that follow.
  for (std::uint64_t unit = 0; unit < units.size(); unit += units.size() / 4096 + 1) {
    for (const InputRange& input_range : units[unit])
      digest.add(input_range.stretch, input_range.first, input_range.size);
  }
}

void add_prediction(Digest& digest, const CastSession& session, std::size_t stretch, const Prediction& prediction) {
  digest.add(stretch, prediction.layout != nullptr);
  if (prediction.layout == nullptr)
    return add_layout(digest, session.home ? session.layouts[*session.home].get() : nullptr);
  add_layout(digest, prediction.layout);
  const Stretch& in = session.cast[stretch];
  for (const std::uint64_t index : trial_inputs(in)) {
    for (int turn = 0; turn < Prediction::turns; ++turn) {
      const Expectation expected = prediction.expect(prediction.counts(session, in, index), turn, mix(index + 1));
      digest.add(expected.word, expected.up == true);
    }
  }
}

}  // namespace sraudit
