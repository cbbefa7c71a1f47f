#include <sraudit/properties/quantiser/blocks/plan.hpp>

#include <cmath>
#include <sraudit/oracle/exact.hpp>
#include <sraudit/properties/quantiser/blocks/chooser.hpp>

namespace sraudit::quantiser {

BlockInputs concentrated(BlockInputs trial, Code x) {
  const Code top = trial.largest();
  if (x != top) std::ranges::fill(trial.x, x);
  trial.x[trial.top] = top;
  return trial;
}

std::vector<BlockTally> plan_wide(const BlockProber& prober) {
  BlockChooser chooser(prober);
  const std::optional<Code> at = prober.session.options.at;
  std::vector<BlockInputs> trials = at ? std::vector<BlockInputs>{} : chooser.every_scale();
  for (int i = 0; at && i < 8; ++i) {
    const Real x = real_of(prober.from(), *at);
    trials.push_back(chooser.block(i % 2 == 0 ? x : -x, chooser.plain_setting(std::abs(x))));
  }
  std::vector<BlockTally> tallies;
  for (auto& [trial, scaling] : chooser.scouted(std::move(trials)))
    tallies.emplace_back(scaling && (prober.calls.scheme.is_given() || prober.amax_of(trial) != 0)
                             ? chooser.aimed(trial, *scaling)
                             : trial);
  if (at || prober.calls.scheme.is_given()) return tallies;
  // A scale that overlooks the largest input is then far too small.
  const Real largest = largest_of(prober.to());
  for (const Real sign : {1, -1}) {
    for (std::size_t i = 0; i < prober.calls.block; ++i)
      tallies.emplace_back(chooser.block(sign * largest, chooser.plain_setting(largest), 0x1p-5L));
  }
  // A block's scale may go by more than its largest magnitude: these are constant, have one input, or have one sign.
  for (const Real sign : {1, -1, 1, -1}) {
    BlockInputs trial = chooser.ordinary();
    for (Code& x : trial.x) x = chooser.input(sign * std::abs(real_of(prober.from(), x)));
    tallies.emplace_back(trial);
    tallies.emplace_back(concentrated(trial, chooser.input(0)));
    trial.x.assign(trial.x.size(), trial.largest());
    tallies.emplace_back(trial);
  }
  return tallies;
}

std::vector<BlockTally> plan_binade(const BlockProber& prober) {
  constexpr int steps = 128;
  BlockChooser chooser(prober);
  std::vector<BlockTally> tallies;
  const Real start = std::ldexp(Real{1}, top_binade(prober.to()));
  tallies.reserve(steps);
  for (int step = 0; step < steps; ++step)
    tallies.emplace_back(chooser.block(start + start * step / steps, chooser.plain_setting(2 * start)));
  return tallies;
}

std::vector<BlockTally> plan_deep(const BlockProber& prober) {
  BlockChooser chooser(prober);
  std::vector<BlockInputs> trials(8);
  std::ranges::generate(trials, [&] { return chooser.ordinary(); });
  std::vector<BlockTally> tallies;
  for (const auto& [trial, scaling] : chooser.scouted(std::move(trials))) {
    if (!scaling) continue;
    const auto [low, high] = chooser.places(trial, *scaling);
    const auto add = [&, &trial = trial, &scaling = scaling](Real place) {
      tallies.emplace_back(concentrated(trial, chooser.input_at(trial, place, *scaling)));
    };
    // An error in the factor is largest far from zero, and shows soonest next to a representable value.
    const Real zero = place_of(prober.to(), scaling->zero_point);
    const bool downward = prober.calls.scheme.is_given() ? zero - low > high - zero : chooser.any_sign() < 0;
    const Real far = downward ? std::ceil(low) + 1 : std::floor(high) - 1;
    for (const Real v : {0x1p-4L, 0x1p-8L, 0x1p-12L}) add(far + v), add(far - v);
    for (const Real place : {far, far + chooser.uniform(), zero + chooser.any_sign() * chooser.uniform(),
                             low + (high - low) * chooser.uniform()})
      add(place);
  }
  return tallies;
}

std::vector<std::vector<BlockInputs>> plan_lengths(const BlockProber& prober) {
  BlockChooser chooser(prober);
  const Scheme& scheme = prober.calls.scheme;
  // A prime number of blocks, so that no index that wraps at a power of two meets its own block again.
  std::vector<BlockInputs> trials(scheme.is_given() ? 8 : 61);
  std::ranges::generate(trials, [&] { return chooser.ordinary(); });
  if (scheme.has_tensor_scale) {
    // The tensor's largest comes first, so that no block has to be added at the end of a call.
    std::ranges::swap(trials.front(), *std::ranges::max_element(
                                          trials, {}, [&](const BlockInputs& one) { return prober.amax_of(one); }));
    for (BlockInputs& trial : trials) trial.setting.anchor = trials.front().largest();
  }
  std::ranges::stable_partition(trials, [](const BlockInputs& trial) { return trial.setting.zero_point != 0; });
  std::vector<std::vector<BlockInputs>> plans;
  for (const auto& [trial, scaling] : chooser.scouted(std::move(trials))) {
    if (plans.empty() || scheme.is_given()) plans.emplace_back();
    plans.back().push_back(scaling ? chooser.aimed(trial, *scaling) : trial);
  }
  return plans;
}

std::vector<Pin> plan_pins(const BlockProber& prober) {
  constexpr int far = 40;
  BlockChooser chooser(prober);
  const auto [low, high] = chooser.binades();
  std::vector<BlockInputs> trials{chooser.ordinary()};
  for (int turn = 0; turn < 64 && prober.calls.scheme.has_zero_point && trials[0].setting.zero_point == 0; ++turn)
    trials[0] = chooser.ordinary();
  for (const int binade : {std::max({-far, low, normal_binade(prober.from())}), std::min(far, high)})
    trials.push_back(chooser.ordinary_in(binade));
  std::vector<Pin> pins;
  for (const auto& [trial, scaling] : chooser.scouted(std::move(trials))) {
    if (scaling) pins.push_back({trial.largest(), trial.setting, *scaling});
  }
  return pins;
}

std::vector<BlockTally> plan_gap(const BlockProber& prober) {
  constexpr int steps = 32;
  BlockChooser chooser(prober);
  const auto [trial, scaling] = chooser.scouted({chooser.ordinary()}).front();
  std::vector<BlockTally> tallies;
  for (int step = 0; scaling && step < steps; ++step) {
    const Real gap = std::floor(chooser.places(trial, *scaling).second / 2);
    tallies.emplace_back(
        concentrated(trial, chooser.input_at(trial, gap + (step + chooser.uniform()) / steps, *scaling)));
  }
  return tallies;
}

std::vector<BlockTally> plan_integers(const BlockProber& prober) {
  std::vector<BlockTally> tallies;
  if (!prober.to().is_fixed() || !prober.pin || !prober.pin->is_unit()) return tallies;
  const BlockInputs trial{std::vector<Code>(prober.calls.block, prober.pin->x), 0, prober.pin->setting};
  BlockChooser chooser(prober);
  // Past 2^22 binary32 has too few bits left for the draw.
  const Real large = std::min(std::floor(chooser.places(trial, {}).second) - 1, 0x1p22L);
  for (const Real place : {Real{0}, large})
    tallies.emplace_back(concentrated(trial, chooser.input_at(trial, place, {})));
  return tallies;
}

std::vector<BlockTally> plan_specials(const BlockProber& prober) {
  const Format& from = prober.from();
  std::vector<Code> specials = nonfinite_codes(from, false);
  std::ranges::copy(nonfinite_codes(from, true), std::back_inserter(specials));
  if (const std::optional<Code> at = prober.session.options.at) specials = {*at};
  BlockChooser chooser(prober);
  std::vector<BlockTally> tallies;
  for (const Code special : specials) {
    // Each has calls of its own, so that a NaN in the tensor scale does not speak for an infinity.
    const Setting setting{.scale = special};
    for (std::size_t i = 0; i < std::min<std::size_t>(prober.calls.block, 64); ++i) {
      BlockInputs trial = chooser.block(chooser.somewhere_in(chooser.between(-4, 4)), setting);
      if (!prober.calls.scheme.has_tensor_scale) tallies.emplace_back(trial);
      if (i == 0) std::ranges::fill(trial.x, special);
      trial.x[trial.top] = special;
      tallies.emplace_back(std::move(trial));
    }
  }
  return tallies;
}

}  // namespace sraudit::quantiser
