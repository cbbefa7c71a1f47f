#include <sraudit/properties/quantiser/blocks/plan.hpp>

#include <cmath>
#include <numeric>
#include <sraudit/oracle/exact.hpp>
#include <sraudit/properties/quantiser/blocks/chooser.hpp>

namespace sraudit::quantiser {

namespace {

/// Every position of a block, or of a large one the ends, those around each power of two, and some others.
std::vector<std::size_t> telling_positions(const BlockProber& prober) {
  const std::size_t block = prober.calls.block;
  std::vector<std::size_t> positions(prober.calls.is_large() ? 0 : block);
  std::iota(positions.begin(), positions.end(), 0);
  for (std::size_t power = 1; prober.calls.is_large() && power < block; power *= 2)
    positions.insert(positions.end(), {power - 1, power, block - power, prober.session.random.below(block)});
  return positions;
}

/// The block with no input of the other sign than `sign`.
BlockInputs one_signed(const BlockChooser& chooser, const Format& from, BlockInputs trial, Real sign) {
  std::map<Code, Code> signed_as;
  for (Code& x : trial.x) {
    const auto [known, is_new] = signed_as.try_emplace(x);
    if (is_new) known->second = chooser.input(sign * std::abs(real_of(from, x)));
    x = known->second;
  }
  return trial;
}

}  // namespace

BlockInputs concentrated(const BlockProber& prober, BlockInputs trial, Code x) {
  return x == trial.largest() ? trial : prober.filled(std::move(trial), x);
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
  const Real largest = usual_amax(prober.calls);
  for (const Real sign : {1, -1}) {
    for (const std::size_t position : telling_positions(prober)) {
      chooser.move_top(position);
      tallies.emplace_back(chooser.block(sign * largest, chooser.plain_setting(largest), 0x1p-5L));
    }
  }
  // A block's scale may go by more than its largest magnitude: these are constant, have one input, or have one sign.
  for (const Real sign : {1, -1, 1, -1}) {
    BlockInputs trial = one_signed(chooser, prober.from(), chooser.ordinary(), sign);
    const Code least = chooser.input(0);
    if (prober.calls.scheme.has_zero_point) trial.x[other_end(trial.top)] = least;
    tallies.emplace_back(trial);
    tallies.emplace_back(concentrated(prober, trial, least));
    trial.x.assign(trial.x.size(), trial.largest());
    tallies.emplace_back(trial);
  }
  return tallies;
}

std::vector<BlockTally> plan_binade(const BlockProber& prober) {
  constexpr int steps = 128;
  BlockChooser chooser(prober);
  std::vector<BlockTally> tallies;
  const Real start = std::ldexp(
      Real{1},
      std::ilogb(std::min(usual_amax(prober.calls), prober.calls.inputs.is_declared() ? prober.calls.inputs.most() / 2
                                                                                      : usual_amax(prober.calls))));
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
      tallies.emplace_back(concentrated(prober, trial, chooser.input_at(trial, place, *scaling)));
    };
    // An error in the factor is largest far from zero, and shows soonest next to a representable value.
    const Real zero = place_of(prober.to(), scaling->zero_point);
    const bool downward = prober.calls.scheme.is_given() || prober.calls.scheme.has_zero_point
                              ? zero - low > high - zero
                              : chooser.any_sign() < 0;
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

std::vector<BlockInputs> plan_tiles(const BlockProber& prober) {
  const BlockChooser chooser(prober);
  std::vector<BlockInputs> trials = plan_lengths(prober).front();
  if (prober.calls.is_large()) trials.resize(16);
  for (std::size_t i = 1; i < trials.size(); i += 2) {
    const auto [low, high] = prober.pin_of(trials[i], {}).ends(prober.calls);
    const Real small = real_of(prober.from(), trials[i].largest()) / 9;
    trials[i] = prober.filled(trials[i], chooser.input(std::clamp(small, low, high)));
  }
  return trials;
}

std::vector<Pin> plan_pins(const BlockProber& prober) {
  constexpr int far = 40;
  BlockChooser chooser(prober);
  const auto [low, high] = chooser.binades();
  std::vector<BlockInputs> trials{chooser.ordinary()};
  for (int turn = 0; turn < 64 && prober.calls.scheme.is_given() && prober.calls.scheme.has_zero_point &&
                     trials[0].setting.zero_point == 0;
       ++turn)
    trials[0] = chooser.ordinary();
  for (const int binade :
       {std::min(std::max({-far, low, normal_binade(prober.from())}), high), std::max(std::min(far, high), low)})
    trials.push_back(chooser.ordinary_in(binade));
  std::vector<Pin> pins;
  for (const auto& [trial, scaling] : chooser.scouted(std::move(trials))) {
    if (scaling) pins.push_back(prober.pin_of(trial, *scaling));
  }
  return pins;
}

std::vector<BlockTally> plan_gap(const BlockProber& prober) {
  constexpr int steps = 32;
  BlockChooser chooser(prober);
  const auto [trial, scaling] = chooser.scouted({chooser.ordinary()}).front();
  std::vector<BlockTally> tallies;
  for (int step = 0; scaling && step < steps; ++step) {
    const auto [low, high] = chooser.places(trial, *scaling);
    const Real least = place_of(prober.to(), prober.calls.inputs.least() * std::abs(scaling->tensor / scaling->scale));
    const Real gap = std::floor(((prober.calls.scheme.chooses_zero_point() ? low : std::min(least, high)) + high) / 2);
    tallies.emplace_back(
        concentrated(prober, trial, chooser.input_at(trial, gap + (step + chooser.uniform()) / steps, *scaling)));
  }
  return tallies;
}

std::vector<BlockTally> plan_integers(const BlockProber& prober) {
  std::vector<BlockTally> tallies;
  if (!prober.to().is_fixed() || !prober.pin || !prober.pin->is_unit()) return tallies;
  BlockInputs trial{std::vector<Code>(prober.calls.block, prober.pin->x), 0, prober.pin->setting};
  // Where the scale is given, the pin is no input.
  if (prober.calls.scheme.is_given()) std::ranges::fill(trial.x, prober.calls.inputs.code(0));
  if (prober.pin->other) trial.x[other_end(0)] = *prober.pin->other;
  BlockChooser chooser(prober);
  // Past 2^22 binary32 has too few bits left for the draw.
  const Real large = std::min(std::floor(chooser.places(trial, {}).second) - 1, 0x1p22L);
  for (const Real place : {Real{0}, large})
    tallies.emplace_back(concentrated(prober, trial, chooser.input_at(trial, place, {})));
  return tallies;
}

std::vector<BlockTally> plan_specials(const BlockProber& prober) {
  const Format& from = prober.from();
  if (prober.calls.inputs.is_declared()) return {};
  std::vector<Code> specials = nonfinite_codes(from, false);
  std::ranges::copy(nonfinite_codes(from, true), std::back_inserter(specials));
  if (const std::optional<Code> at = prober.session.options.at) specials = {*at};
  BlockChooser chooser(prober);
  std::vector<BlockTally> tallies;
  for (const Code special : specials) {
    // Each has calls of its own, so that a NaN in the tensor scale does not speak for an infinity.
    const Setting setting{.scale = special};
    for (std::size_t i = 0; i < std::min<std::size_t>(prober.calls.block, prober.calls.is_large() ? 4 : 64); ++i) {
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
