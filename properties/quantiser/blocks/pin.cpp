#include <sraudit/properties/quantiser/blocks/pin.hpp>

#include <cmath>

namespace sraudit::quantiser {
namespace {

/// The pin with its scaling, if that is the same whatever else its blocks hold.
std::optional<Pin> steady_pin(const Calls& calls, Pin pin) {
  const std::size_t blocks = calls.is_large() ? 16 : 64;
  const Format& from = calls.signature.from;
  const Real start = pin.other ? real_of(from, *pin.other) : 0;
  std::vector<Code> others(blocks);
  for (std::size_t i = 0; i < blocks; ++i)
    others[i] =
        calls.inputs.code(start + (real_of(from, pin.x) - start) * static_cast<Real>(i) / static_cast<Real>(blocks));
  const Call call = calls.prepare(blocks * calls.block, pin.setting);
  Random random(pin.x);
  for (std::size_t block = 0; block < blocks; ++block) {
    const auto put = [&](std::size_t position, Code x) { call.x().set(block * calls.block + position, x); };
    for (std::size_t i = 0; i < calls.block; ++i) {
      // Most blocks hold one other value, as most calls of a cast's audit do.
      put(i, others[block % 4 == 3 ? random.below(blocks) : block]);
      if (call.words.width != 0)
        call.words.set(block * calls.block + i, random.next() & low_mask(calls.signature.randomness.bits));
    }
    pin.place((calls.block - 1 + block) % calls.block, put);
  }
  const Call done = calls.run(call);
  if (!calls.has_one_scaling(done, blocks)) return std::nullopt;
  pin.scaling = calls.scaling(done, 0, pin.setting);
  return std::isnormal(pin.scaling.scale) && std::isnormal(pin.scaling.tensor) ? std::optional(pin) : std::nullopt;
}

/// The tensor's largest input under which the tensor scale is 1, if it is inversely proportional to that input.
Code find_anchor(const Calls& calls) {
  const Code usual = calls.inputs.code(usual_amax(calls) * 448);
  const std::optional<Pin> seen = steady_pin(calls, {usual, {usual}});
  if (!seen || seen->scaling.tensor <= 0) return usual;
  const Real adjusted = real_of(calls.signature.from, usual) * seen->scaling.tensor * (1 + 0x1p-23L);
  if (calls.inputs.is_declared() && (!calls.inputs.holds(adjusted) || adjusted < 2 * usual_amax(calls))) return usual;
  const Code anchor = calls.inputs.code(adjusted);
  const std::optional<Pin> again = steady_pin(calls, {anchor, {anchor}});
  return seen->scaling.tensor != 1 && again && again->scaling.tensor == 1 ? anchor : usual;
}

/// A scale of 1, or else the nearest under which the inputs have gaps to be rounded in.
Pin given_pin(const Calls& calls) {
  const Real least = 4 * calls.inputs.least() / largest_of(calls.signature.to);
  const Setting setting{.scale = calls.scales.code(least > 1 ? std::ldexp(Real{2}, std::ilogb(least)) : 1)};
  return {0, setting, calls.scaling({}, 0, setting)};
}

/// A scale may map amax to the largest value, to half a gap or a gap past it, or to somewhere below.
std::vector<Pin> symmetric_pins(const Calls& calls) {
  const Format& to = calls.signature.to;
  const Setting setting{calls.scheme.has_tensor_scale ? find_anchor(calls) : 0};
  const Real largest = largest_of(to);
  const Real top = std::ldexp(Real{1}, std::ilogb(largest));
  const Real gap = largest - value_at(to, static_cast<Real>(to.largest_rank() - 1));
  std::vector<Pin> pins;
  for (const Real amax : {largest, largest * (1 + 0x1p-23L), largest * (1 - 0x1p-24L), largest + gap / 2, largest + gap,
                          1.5L * top, 1.375L * top, 1.25L * top, top, 0.75L * top, 0.5L * top, 0.25L * top})
    pins.push_back({calls.inputs.code(amax * (usual_amax(calls) / largest)), setting});
  return pins;
}

/// A block's range may be mapped to all codes, or leave one or two spare so that it does not clip.
std::vector<Pin> two_ended_pins(const Calls& calls) {
  const Real highest = largest_of(calls.signature.to);
  const Real lowest = 0 - largest_of(calls.signature.to, true);
  const Real ulp = (highest - lowest) * 0x1p-24L;
  const Real factor = usual_amax(calls) / highest;
  std::vector<Pin> pins;
  for (const auto& [raised, lowered] : std::initializer_list<std::pair<Real, Real>>{
           {0, 0}, {0, 1}, {1, 0}, {1, 1}, {0, 2}, {0.5, 0.5}, {0, -1}, {0, ulp}, {0, -2 * ulp}}) {
    Real low = (lowest + raised) * factor;
    Real high = (highest - lowered) * factor;
    if (-low > high) std::swap(low, high);
    pins.push_back({.x = calls.inputs.code(high), .other = calls.inputs.code(low)});
  }
  return pins;
}

}  // namespace

std::pair<Real, Real> Pin::ends(const Calls& calls) const {
  if (calls.scheme.is_given()) return {-calls.inputs.most(), calls.inputs.most()};
  const Real top = real_of(calls.signature.from, x);
  const Real far = other ? real_of(calls.signature.from, *other) : -top;
  return {std::min(top, far), std::max(top, far)};
}

void pin_tiles(const Pin& pin, const Tiling& tiling, Column x, int turn) {
  const auto in_turn = [&](std::size_t count) { return turn == 0 ? count - 1 : turn == 1 ? 0 : count / 2; };
  for (std::size_t number = 0, count = tiling.count(); number < count; ++number) {
    const Tiling::Tile tile = tiling[number];
    pin.place(in_turn(tile.size()), [&](std::size_t position, Code input) {
      if (position < tile.size()) x.set(tile.place(position), input);
    });
  }
  const Tiling::Tile anchored = tiling[in_turn(tiling.count())];
  for (std::size_t i = 0; pin.setting.anchor != 0 && i < anchored.size(); ++i)
    x.set(anchored.place(i), pin.setting.anchor);
}

Real usual_amax(const Calls& calls) {
  const Real largest = largest_of(calls.signature.to);
  if (!calls.inputs.is_declared()) return largest;
  const Real least = 4 * calls.inputs.least();
  const int raised = least > largest ? std::ilogb(least / largest) + 1 : 0;
  return std::ldexp(largest, std::min(raised, std::ilogb(calls.inputs.most() / largest)));
}

std::optional<Pin> find_pin(const Calls& calls) {
  if (calls.scheme.is_given()) return given_pin(calls);
  std::optional<Pin> any;
  for (const Pin& tried : calls.scheme.has_zero_point ? two_ended_pins(calls) : symmetric_pins(calls)) {
    const std::optional<Pin> pin = steady_pin(calls, tried);
    if (pin && pin->is_unit()) return pin;
    if (!any) any = pin;
  }
  return any;
}

}  // namespace sraudit::quantiser
