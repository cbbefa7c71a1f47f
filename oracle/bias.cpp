#include <sraudit/oracle/bias.hpp>

#include <algorithm>

namespace sraudit {
namespace {

/// The distance between inputs, in gaps.
Rational spacing(Inputs inputs) { return inputs.dropped ? Rational::power_of_two(-*inputs.dropped) : 0; }

bool is_ideal(FiniteRule rule, Inputs inputs) { return inputs.dropped && *inputs.dropped <= rule.bits; }

Rational inner_magnitude(const Neighbors& gap) { return std::min(gap.a.abs(), gap.b.abs()); }

}  // namespace

Rational mean_bias(FiniteRule rule, Inputs inputs) {
  if (is_ideal(rule, inputs)) return 0;
  const Rational step = Rational::power_of_two(-rule.bits);
  switch (rule.rule) {
    case Rule::fastest:
      return (spacing(inputs) - step) / 2;
    case Rule::ceiling:
      return (step - spacing(inputs)) / 2;
    case Rule::fast:
      return spacing(inputs) / 2;
    case Rule::half_down:
      return -spacing(inputs) / 2;
    default:
      return 0;
  }
}

Rational worst_bias(FiniteRule rule, Inputs inputs) {
  if (is_ideal(rule, inputs)) return 0;
  const Rational step = Rational::power_of_two(-rule.bits);
  const bool to_nearest = rule.rule != Rule::fastest && rule.rule != Rule::ceiling && rule.rule != Rule::sticky;
  return to_nearest ? step / 2 : step - spacing(inputs);
}

BiasCauses bias_causes(FiniteRule rule, Inputs inputs) {
  if (is_ideal(rule, inputs)) return {};
  const Rational real = mean_bias(rule, real_inputs);
  return {real, mean_bias(rule, inputs) - real};
}

std::optional<Inputs> inputs_in(const Neighbors& gap, const Format& source) {
  const Rational inner = inner_magnitude(gap);
  const Rational width = gap.b - gap.a;
  const int finest = inner == 0 ? source.quantum : source.gap_exponent(inner.floor_log2());
  const int coarsest = source.gap_exponent((inner + width / 2).floor_log2());
  const bool filled = source.floor_rank(inner + width) <= Wide{source.largest_rank(gap.a < 0)} + 1;
  if (finest != coarsest || !filled) return std::nullopt;
  return dropping_bits(std::max(0, width.floor_log2() - finest));
}

Rational worst_bias(FiniteRule rule, const Neighbors& gap, const Format& source) {
  const Rational inner = inner_magnitude(gap);
  const Rational width = gap.b - gap.a;
  Rational worst;
  // The error repeats every two steps and is linear between half steps, and inputs only thin out away from zero.
  // So the worst input lies beside one of the first five half steps.
  for (int half_steps = 0; half_steps <= 4; ++half_steps) {
    const Wide below = std::min<Wide>(source.floor_rank(inner + width * Rational::dyadic(half_steps, -rule.bits - 1)),
                                      source.largest_rank(gap.a < 0));
    for (Wide rank = below == 0 ? 0 : below - 1; rank <= below + 1 && rank <= source.largest_rank(gap.a < 0); ++rank) {
      const Rational v = (source.magnitude(static_cast<Rank>(rank)) - inner) / width;
      if (v >= 0 && v < 1) worst = std::max(worst, (rule.probability(v) - v).abs());
    }
  }
  return worst;
}

}  // namespace sraudit
