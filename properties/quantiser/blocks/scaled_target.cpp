#include <sraudit/properties/quantiser/blocks/scaled_target.hpp>

#include <cmath>
#include <limits>

namespace sraudit::quantiser {
namespace {

/// x * (1 / (s * (1 / g))) rounds four times. Twice that leaves room for reciprocals that are good to an ulp.
constexpr int roundings = 8;

bool is_exact(const Scaling& scaling) { return is_power_of_two(scaling.scale) && is_power_of_two(scaling.tensor); }

}  // namespace

bool is_power_of_two(Real value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5L;
}

Targets::Targets(const Signature& signature, const Scheme& scheme, const Contract& contract)
    : signature_(signature),
      inputs_(Domain::of_inputs(signature.from, contract)),
      reference_(contract),
      flush_(contract.flush),
      precision_(std::max(signature.from.precision(), scheme.scale.precision()) > 24 ? 53 : 24),
      coarse_(contract.intermediate && contract.intermediate_how.empty()
                  ? std::ldexp(Real{1}, -contract.intermediate->precision())
                  : 0),
      lowest_(-static_cast<Real>(signature.to.largest_rank(true))),
      highest_(static_cast<Real>(signature.to.largest_rank())),
      bottom_(scheme.is_given() || scheme.has_zero_point ? lowest_ : -highest_) {}

bool Targets::is_tiny(Real x, const Scaling& scaling) const {
  return (x != 0 && std::abs(x) < smallest_normal_of(signature_.from)) || std::abs(scaling.scale) < 0x1p-126L;
}

Real Targets::slack_of(Real quotient, const Scaling& scaling) const {
  // In an intermediate format the factor is rounded, and then the product.
  const Real share = std::ldexp(Real{roundings}, -precision_) + coarse_ * (2 + coarse_);
  const Real slack = is_exact(scaling) ? 0 : share * std::abs(quotient);
  const Real sum = quotient + scaling.zero_point;
  if (scaling.zero_point == 0) return slack;
  if (slack == 0 && coarse_ == 0 && quotient == std::floor(quotient) && std::abs(sum) <= 0x1p24L) return slack;
  // The zero point may be added before the draw is, in one more rounding.
  const Real wide = std::max(slack, coarse_ * std::abs(quotient));
  return wide + (std::abs(sum) + wide) * std::max(std::ldexp(Real{1}, -precision_), coarse_);
}

Real Targets::mean_place(Real place, bool mirrored) const {
  if (!reference_.rule || place == std::floor(place)) return place;
  const bool negative = (place < 0) != mirrored;
  const Real along = negative ? -place : place;
  const Real v = along - std::floor(along);
  // The last bit is sticky, as the rules that round up need.
  const Real scaled = std::ldexp(v, 64);
  const auto remainder = static_cast<std::uint64_t>(std::min(scaled, 0x1p64L - 1));
  const Position at{remainder | (static_cast<Real>(remainder) != scaled ? 1 : 0), 64};
  const Real mean = std::floor(along) + to_double(reference_.probability(negative, at));
  return negative ? -mean : mean;
}

Real Targets::blur(Real magnitude, const Scaling& scaling) const {
  const Format& from = signature_.from;
  const Real gap = std::ldexp(Real{1}, magnitude == 0 ? from.quantum : from.gap_exponent(std::ilogb(magnitude)));
  return gap + (is_exact(scaling) ? 0 : std::ldexp(roundings * magnitude, -precision_));
}

ScaledTarget Targets::of(Real x, const Scaling& scaling) const {
  const Format& to = signature_.to;
  const Real quotient = x * scaling.tensor / scaling.scale;
  ScaledTarget target{quotient + scaling.zero_point, slack_of(quotient, scaling)};
  const Real low = place_of(to, target.value - target.slack);
  const Real high = place_of(to, target.value + target.slack);
  target.first = std::clamp(std::floor(low), lowest_, highest_);
  target.last = std::clamp(std::ceil(high), bottom_, highest_);
  target.nearest = std::clamp(std::round(place_of(to, target.value)), target.first, target.last);
  if (low > highest_ || high < bottom_) {
    const Real largest = value_at(to, highest_);
    const Real end = low > highest_ ? largest : value_at(to, bottom_);
    target.excess = (std::abs(target.value - end) - target.slack) / (largest - value_at(to, highest_ - 1));
  }

  const Real step = std::abs(scaling.scale / scaling.tensor);
  if (signature_.output == Output::value) {
    const auto size = [&](Real place) { return std::abs(value_at(to, place) - scaling.zero_point) * step; };
    const Real most = std::max(size(target.first), size(target.last));
    const Real inner = std::max<Real>(std::min(std::abs(target.first), std::abs(target.last)), 1);
    const Real gap = (value_at(to, inner) - value_at(to, inner - 1)) * step;
    target.is_unjudged = most > largest_of(signature_.from) || blur(most, scaling) > gap / (is_exact(scaling) ? 1 : 3);
  }
  const bool below_normal = flush_ != Flush::inputs && std::abs(target.value) < smallest_normal_of(to);
  target.is_unjudged = target.is_unjudged || (flush_ != Flush::none && (below_normal || is_tiny(x, scaling)));
  if (target.last - target.first > 2 || low < bottom_ || high > highest_) return target;

  // With a zero point, a rule on magnitudes may see the target or the quotient, whose signs can differ.
  const bool mirrored = (quotient < 0) != (target.value < 0);
  const Real least = std::min(mean_place(low, false), mean_place(low, mirrored)) - target.nearest;
  const Real most = std::max(mean_place(high, false), mean_place(high, mirrored)) - target.nearest;
  const auto around = [&](Real probability) {
    return reference_.tolerance.around(to_fixed(static_cast<double>(std::min<Real>(probability, 1))));
  };
  target.leaving = {around(std::max<Real>({least, -most, 0})).low, around(std::max(most, -least)).high};
  return target;
}

Real Targets::read(Code y, const Scaling& scaling) const {
  const Format& to = signature_.to;
  const Real value = real_of(signature_.result_format(), y);
  if (!std::isfinite(value)) return value;
  if (signature_.output == Output::code) return place_of(to, value);
  const Real step = scaling.scale / scaling.tensor;
  const Real place = std::round(place_of(to, value / step + scaling.zero_point));
  if (place < lowest_ || place > highest_) return std::numeric_limits<Real>::quiet_NaN();
  const Real off = std::abs((value_at(to, place) - scaling.zero_point) * step - value);
  const bool is_element = is_exact(scaling) ? off == 0 : off <= blur(std::abs(value), scaling);
  return is_element ? place : std::numeric_limits<Real>::quiet_NaN();
}

Code Targets::input_at(Real place, const Scaling& scaling) const {
  const Real quotient = value_at(signature_.to, place) - scaling.zero_point;
  return inputs_.code(quotient * scaling.scale / scaling.tensor);
}

}  // namespace sraudit::quantiser
