#include <sraudit/properties/quantiser/blocks/chooser.hpp>

#include <sraudit/oracle/exact.hpp>

namespace sraudit::quantiser {
namespace {

/// Within 2^+-100 a scale, its reciprocal and their products with a block's scale are all normal in binary32.
constexpr int reach = 100;

}  // namespace

std::pair<int, int> BlockChooser::binades(bool past_the_scales) const {
  const auto [low, high] = formats_binades(past_the_scales);
  // The difference of a block's ends must not overflow in binary32.
  const int highest = scheme_.chooses_zero_point() ? std::min(high, 126) : high;
  return (scheme_.is_given() ? prober_.calls.scales : prober_.calls.inputs).binades(low, highest);
}

std::pair<int, int> BlockChooser::formats_binades(bool past_the_scales) const {
  const Format& scale = scheme_.scale;
  if (scheme_.is_given()) {
    return {std::max({-reach, normal_binade(from_), normal_binade(scale)}),
            std::min({reach, top_binade(from_) - 2, top_binade(scale)})};
  }
  if (scheme_.has_tensor_scale) return {std::max(-reach, from_.quantum), std::min(127, top_binade(from_))};
  const int top = top_binade(prober_.to());
  if (scale.precision() == 1) {
    return {std::max(from_.quantum, scale.quantum - 32),
            std::min(top_binade(from_), top_binade(scale) + top + (past_the_scales ? 32 : 0))};
  }
  const int lowest = past_the_scales ? -reach : std::max(-reach, normal_binade(scale));
  const int highest = past_the_scales ? reach : std::min(reach, top_binade(scale));
  return {std::max(from_.quantum, lowest + top + 1), std::min(top_binade(from_), highest + top - 1)};
}

Setting BlockChooser::plain_setting(Real amax) const {
  if (!scheme_.has_tensor_scale) return prober_.pin ? prober_.pin->setting : Setting{};
  return {input(std::max(amax, prober_.pin ? real_of(from_, prober_.pin->setting.anchor) : 0))};
}

Setting BlockChooser::given(Real scale) {
  const auto lowest = -static_cast<std::int64_t>(largest_of(prober_.to(), true));
  const auto highest = std::min<std::int64_t>(static_cast<std::int64_t>(largest_of(prober_.to())), INT32_MAX);
  const std::array<std::int64_t, 4> usual{0, lowest, highest, (lowest + highest + 1) / 2};
  const std::uint64_t pick = random_.below(2 * usual.size());
  const std::int64_t zero_point =
      pick < usual.size() ? usual.at(pick) : lowest + static_cast<std::int64_t>(random_.below(highest - lowest + 1));
  return {0, prober_.calls.scales.code(scale), scheme_.has_zero_point ? static_cast<std::int32_t>(zero_point) : 0};
}

BlockInputs BlockChooser::block(Real amax, const Setting& setting, Real share) {
  Pin ends{input(amax), setting};
  const Real top = real_of(from_, ends.x);
  if (scheme_.chooses_zero_point()) {
    const std::array<Real, 6> parts{-uniform(), -uniform(), -uniform(), -1, 0, 0.75L * uniform()};
    ends.other = input(top * share * parts.at(random_.below(parts.size())));
  }
  std::array<Code, 4> others{};
  for (Code& other : others) {
    other = input(ends.other ? std::lerp(real_of(from_, *ends.other), top * share, uniform())
                             : top * share * uniform() * any_sign());
  }
  const std::size_t position = next_top_ % prober_.calls.block;
  next_top_ = prober_.calls.is_large() ? random_.below(prober_.calls.block) : next_top_ + 1;
  return arranged(ends, position, others);
}

BlockInputs BlockChooser::arranged(const Pin& ends, std::size_t top, std::span<const Code> others) {
  BlockInputs trial{std::vector<Code>(prober_.calls.block), top, ends.setting};
  for (Code& x : trial.x) x = others[random_.below(others.size())];
  ends.place(top, [&](std::size_t position, Code x) { trial.x[position] = x; });
  return trial;
}

std::pair<Real, Real> BlockChooser::places(const BlockInputs& trial, const Scaling& scaling) const {
  const auto highest = static_cast<Real>(prober_.to().largest_rank());
  const Real lowest = -static_cast<Real>(prober_.to().largest_rank(true));
  if (scheme_.is_given()) return {lowest, highest};
  if (scheme_.has_zero_point) {
    const auto place = [&](Real x) { return std::clamp(x / scaling.scale + scaling.zero_point, lowest, highest); };
    const auto [low, high] = prober_.pin_of(trial, scaling).ends(prober_.calls);
    return {place(low), place(high)};
  }
  const Real top =
      std::min(highest, std::abs(place_of(prober_.to(), prober_.amax_of(trial) * scaling.tensor / scaling.scale)));
  return {-top, top};
}

Code BlockChooser::input_at(const BlockInputs& trial, Real place, const Scaling& scaling) const {
  const Code x = prober_.targets.input_at(place, scaling);
  const auto [low, high] = prober_.pin_of(trial, scaling).ends(prober_.calls);
  const Real value = real_of(from_, x);
  if (value >= low && value <= high) return x;
  return scheme_.has_zero_point ? input(std::clamp(value, low, high)) : trial.largest();
}

BlockInputs BlockChooser::aimed(const BlockInputs& trial, const Scaling& scaling) {
  const auto [low, high] = places(trial, scaling);
  const auto anywhere = [&, low = low, high = high] { return low + (high - low) * uniform(); };
  const Real zero = place_of(prober_.to(), scaling.zero_point);
  const Real middling = 0.3L + 0.4L * uniform();
  std::vector<Code> others{scheme_.chooses_zero_point() ? input_at(trial, zero, scaling) : input(any_sign() * 0)};
  for (const Real place : {std::trunc(anywhere()), std::trunc(high), std::trunc(anywhere()) + middling, anywhere(),
                           zero + any_sign() * middling, random_.below(2) == 0 ? high - middling : low + middling,
                           zero + any_sign() * somewhere_in(between(-60, -2))})
    others.push_back(input_at(trial, place, scaling));
  if (scheme_.is_given()) {
    for (const Real place : {high + middling, low - middling, high + 1, low - 1, high + 2 + 30 * uniform()})
      others.push_back(input_at(trial, place, scaling));
    others.push_back(input(any_sign() * scaling.scale * somewhere_in(between(0, 70))));
    others.push_back(input(any_sign() * largest_of(from_)));
  }
  return arranged(prober_.pin_of(trial, scaling), trial.top, others);
}

std::vector<std::pair<BlockInputs, std::optional<Scaling>>> BlockChooser::scouted(
    std::vector<BlockInputs> trials) const {
  std::vector<BlockTally> tallies(trials.begin(), trials.end());
  prober_.draw(tallies, 1);
  std::vector<std::pair<BlockInputs, std::optional<Scaling>>> seen;
  for (BlockTally& tally : tallies) {
    const ScaleTally& under = tally.scales.front();
    seen.emplace_back(std::move(tally.trial),
                      under.is_valid() && under.scaling.scale != 0 ? std::optional(under.scaling) : std::nullopt);
  }
  return seen;
}

void BlockChooser::add_binade(std::vector<BlockInputs>& trials, int binade, const Setting& setting, Real most) {
  const Real largest = largest_of(prober_.to());
  const Real edge = std::ldexp(largest, binade - std::ilogb(largest));
  const Real ulp = std::ldexp(Real{1}, from_.gap_exponent(binade));
  const std::array sizes{std::ldexp(Real{1}, binade),
                         std::ldexp(Real{1}, binade) + ulp,
                         edge,
                         edge + ulp,
                         std::ldexp(Real{2}, binade) - ulp,
                         somewhere_in(binade),
                         somewhere_in(binade)};
  const std::span all(sizes.data(), sizes.size());
  for (const Real amax : prober_.calls.is_large() ? all.subspan(random_.below(sizes.size()), 1) : all) {
    if (amax <= most) trials.push_back(block(any_sign() * amax, setting));
  }
}

void BlockChooser::add_tensor(std::vector<BlockInputs>& trials, Code anchor, bool is_thorough) {
  const Real most = real_of(from_, anchor);
  const int top = std::ilogb(most);
  // Far enough down for the scale to underflow.
  const Format& scale = scheme_.scale;
  const int depth = scale.has_zero ? std::clamp(top_binade(scale) - scale.quantum + 7, 24, 64) : 24;
  const int bottom = prober_.calls.inputs.binades(std::max({from_.quantum, top - depth, -reach - 24}), top).first;
  const std::size_t first = trials.size();
  for (int binade = bottom; is_thorough && binade <= top; ++binade) {
    for (int i = 0; i < 3; ++i) add_binade(trials, binade, {anchor}, most);
  }
  for (int binade = bottom - 1; is_thorough && binade >= std::max(normal_binade(from_), -reach); binade -= 3)
    trials.push_back(block(any_sign() * somewhere_in(binade), {anchor}));
  for (int i = 0; i < (prober_.calls.is_large() ? 1 : 6); ++i)
    trials.push_back(block(any_sign() * std::min(most, somewhere_in(between(bottom, top))), {anchor}));
  trials.push_back(block(any_sign() * most, {anchor}));
  trials.push_back(block(0, {anchor}));
  random_.shuffle(std::span(trials).subspan(first));
}

std::vector<BlockInputs> BlockChooser::every_scale() {
  std::vector<BlockInputs> trials;
  const auto [low, high] = binades(true);
  for (int binade = low; binade <= high; ++binade) {
    if (scheme_.is_given()) {
      for (const Real scale : {std::ldexp(Real{1}, binade), somewhere_in(binade), somewhere_in(between(-8, 4))})
        trials.push_back(block(0, given(scale)));
    } else if (scheme_.has_tensor_scale) {
      add_tensor(trials, input(somewhere_in(binade)), binade == std::clamp(0, low, high));
    } else {
      add_binade(trials, binade, {}, largest_of(from_));
      if (binade % 16 == 0) trials.push_back(block(any_sign() * 0, {}));
    }
  }
  if (!scheme_.is_given() && !scheme_.has_tensor_scale) random_.shuffle(trials);
  if (scheme_.has_tensor_scale) add_tensor(trials, plain_setting(1).anchor, true);
  if (scheme_.has_tensor_scale) trials.push_back(block(0, {input(0)}));
  return trials;
}

BlockInputs BlockChooser::ordinary() {
  const auto [low, high] = binades();
  if (!prober_.calls.inputs.is_declared() && !prober_.calls.scales.is_declared())
    return ordinary_in(between(std::max(low, -6), std::min(high, 6)));
  // A block needs room below its largest input.
  const int lowest = std::min(low + (scheme_.is_given() ? 0 : 5), high);
  const int first = std::max(std::min(-6, high - 12), lowest);
  return ordinary_in(between(first, std::min(first + 12, high)));
}

BlockInputs BlockChooser::ordinary_in(int binade) {
  const Real size = somewhere_in(binade);
  if (scheme_.is_given()) return block(0, given(size));
  return block(size / (1 + 3 * uniform()), {scheme_.has_tensor_scale ? input(size) : 0});
}

}  // namespace sraudit::quantiser
