#include <sraudit/properties/counting/prediction.hpp>

namespace sraudit {

Prediction Prediction::of(const CastSession& session, std::size_t stretch) {
  const Layout* layout = session.layouts[stretch].get();
  const Record& record = session.ledger[stretch];
  if (layout == nullptr) return {};
  const auto predicts = [&](std::size_t index) {
    const Behaviour& behaviour = session.behaviours[index];
    const bool repeats_in_each_gap = behaviour.is_exact() && behaviour.kind != Behaviour::Kind::nearest_even;
    return repeats_in_each_gap && record.fitting && record.fits(index);
  };
  // Where several behaviours fit, the home stretch's is the likeliest, and lets the two share their words.
  for (const auto& fitting : {session.ledger[*session.home].fitting, record.fitting}) {
    if (!fitting) continue;
    if (const auto found = std::ranges::find_if(*fitting, predicts); found != fitting->end())
      return {layout, &session.behaviours[*found]};
  }
  return record.violating > 0 || session.reference.tolerance.slack() >= certain / 2 ? Prediction{} : Prediction{layout};
}

std::pair<Wide, Wide> Prediction::counts(const CastSession& session, const Stretch& in, std::uint64_t index) const {
  const int shift = fixed_bits - layout->bits();
  const Position at = in.position(index);
  if (at.remainder == 0) {
    const Wide count = static_cast<Wide>(session.reference.probability(in.negative, at)) >> shift;
    return {count, count};
  }
  if (behaviour != nullptr) {
    const Wide count = static_cast<Wide>(behaviour->probability(in, index)) >> shift;
    return {count, count};
  }

  const Fixed wanted = session.reference.probability(in.negative, at);
  const Fixed slack = session.reference.tolerance.slack();
  return {-(-std::max<Fixed>(wanted - slack, 0) >> shift), std::min(wanted + slack, certain) >> shift};
}

std::uint64_t Prediction::any_word(const Layout* guide, int word_bits, int turn, std::uint64_t noise) {
  const std::uint64_t all = low_mask(word_bits);
  if (turn >= plain_turns) return noise & all;
  if (guide == nullptr) return (turn == 0 ? all : 0) ^ (mix(noise) % 2 == 0 ? 0 : noise & all);
  // The unused bits match half of the time, so that the words of all ones and all zeros are run too.
  const std::uint64_t extreme = turn == 0 ? guide->largest() : 0;
  return guide->word(extreme, mix(noise) % 2 == 0 ? noise : guide->word(extreme) == 0 ? 0 : all);
}

}  // namespace sraudit
