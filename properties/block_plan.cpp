#include <sraudit/properties/block_plan.hpp>

#include <cmath>

namespace sraudit::quantiser {
namespace {

/// Within 2^+-100 a scale, its reciprocal and their products with a block's scale are all normal in binary32.
constexpr int reach = 100;

int top_binade(const Format& format) { return std::ilogb(largest_of(format)); }
int normal_binade(const Format& format) { return std::ilogb(smallest_normal_of(format)); }

class Planner {
 public:
  explicit Planner(const Bench& bench)
      : bench_(bench), from_(bench.from()), scheme_(bench.calls.scheme), random_(bench.session.random) {}

  Real uniform() { return static_cast<Real>(random_.next() >> 11) * 0x1p-53L; }
  Real any_sign() { return random_.below(2) == 0 ? 1 : -1; }
  Real somewhere_in(int binade) { return std::ldexp(1 + uniform(), binade); }
  int between(int low, int high) { return low + static_cast<int>(random_.below(std::max(high - low, 0) + 1)); }
  Code input(Real value) const { return code_toward_zero(from_, value); }

  /// The binades of a block's or a tensor's largest input, or of a scale that is given.
  std::pair<int, int> binades() const {
    const Format& scale = scheme_.scale;
    if (scheme_.is_given()) {
      return {std::max({-reach, normal_binade(from_), normal_binade(scale)}),
              std::min({reach, top_binade(from_) - 2, top_binade(scale)})};
    }
    if (scheme_.has_tensor_scale) return {std::max(-reach, from_.quantum), std::min(127, top_binade(from_))};
    const int top = top_binade(bench_.to());
    if (scale.precision() == 1)
      return {std::max(from_.quantum, scale.quantum - 32), std::min(top_binade(from_), top_binade(scale) + top)};
    return {std::max(from_.quantum, std::max(-reach, normal_binade(scale)) + top + 1),
            std::min(top_binade(from_), std::min(reach, top_binade(scale)) + top - 1)};
  }

  /// The setting in which the tensor's largest input is the pin's, or else this one.
  Setting plain_setting(Real amax) const {
    if (!scheme_.has_tensor_scale) return bench_.pin ? bench_.pin->setting : Setting{};
    return {input(std::max(amax, bench_.pin ? real_of(from_, bench_.pin->setting.anchor) : 0))};
  }

  Setting given(Real scale) {
    const auto lowest = -static_cast<std::int64_t>(largest_of(bench_.to(), true));
    const auto highest = std::min<std::int64_t>(static_cast<std::int64_t>(largest_of(bench_.to())), INT32_MAX);
    const std::array<std::int64_t, 4> usual{0, lowest, highest, (lowest + highest + 1) / 2};
    const std::uint64_t pick = random_.below(2 * usual.size());
    const std::int64_t zero_point =
        pick < usual.size() ? usual.at(pick) : lowest + static_cast<std::int64_t>(random_.below(highest - lowest + 1));
    return {0, code_toward_zero(scheme_.scale, scale),
            scheme_.has_zero_point ? static_cast<std::int32_t>(zero_point) : 0};
  }

  /// A block with that largest input, at the next position, and others that are at most `share` of it.
  Trial block(Real amax, const Setting& setting, Real share = 1) {
    const Code top = input(amax);
    std::array<Code, 4> others{};
    for (Code& other : others) other = input(real_of(from_, top) * share * uniform() * any_sign());
    return arranged(top, next_top_++ % bench_.calls.block, others, setting);
  }

  Trial arranged(Code top, std::size_t position, std::span<const Code> others, const Setting& setting) {
    Trial trial{std::vector<Code>(bench_.calls.block), position, setting};
    for (Code& x : trial.x) x = others[random_.below(others.size())];
    trial.x[position] = top;
    return trial;
  }

  /// The places that a block's inputs can have.
  std::pair<Real, Real> places(const Trial& trial, const Scaling& scaling) const {
    const auto highest = static_cast<Real>(bench_.to().largest_rank());
    if (scheme_.is_given()) return {-static_cast<Real>(bench_.to().largest_rank(true)), highest};
    const Real top =
        std::min(highest, std::abs(place_of(bench_.to(), bench_.amax_of(trial) * scaling.tensor / scaling.scale)));
    return {-top, top};
  }

  /// An input near that place, which does not displace the block's largest.
  Code input_at(const Trial& trial, Real place, const Scaling& scaling) const {
    const Code x = bench_.targets.input_at(place, scaling);
    return scheme_.is_given() || std::abs(real_of(from_, x)) <= bench_.amax_of(trial) ? x : trial.x[trial.top];
  }

  /// The same block with inputs at telling places of the grid, given the scaling that it had.
  Trial aimed(const Trial& trial, const Scaling& scaling) {
    const auto [low, high] = places(trial, scaling);
    const auto anywhere = [&, low = low, high = high] { return low + (high - low) * uniform(); };
    const Real zero = place_of(bench_.to(), scaling.zero_point);
    const Real middling = 0.3L + 0.4L * uniform();
    std::vector<Code> others{input(any_sign() * 0)};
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
    return arranged(trial.x[trial.top], trial.top, others, trial.setting);
  }

  /// Runs each block once, and returns it with its scaling if that has targets.
  std::vector<std::pair<Trial, std::optional<Scaling>>> scouted(std::vector<Trial> trials) const {
    std::vector<Tally> tallies(trials.begin(), trials.end());
    bench_.draw(tallies, 1);
    std::vector<std::pair<Trial, std::optional<Scaling>>> seen;
    for (Tally& tally : tallies) {
      const ScaleTally& under = tally.scales.front();
      seen.emplace_back(std::move(tally.trial),
                        under.is_valid() && under.scaling.scale != 0 ? std::optional(under.scaling) : std::nullopt);
    }
    return seen;
  }

  /// The largest inputs at which scale rules step, and some others.
  void add_binade(std::vector<Trial>& trials, int binade, const Setting& setting, Real most) {
    const Real largest = largest_of(bench_.to());
    const Real edge = std::ldexp(largest, binade - std::ilogb(largest));
    const Real ulp = std::ldexp(Real{1}, from_.gap_exponent(binade));
    for (const Real amax : {std::ldexp(Real{1}, binade), std::ldexp(Real{1}, binade) + ulp, edge, edge + ulp,
                            std::ldexp(Real{2}, binade) - ulp, somewhere_in(binade), somewhere_in(binade)}) {
      if (amax <= most) trials.push_back(block(any_sign() * amax, setting));
    }
  }

  void add_tensor(std::vector<Trial>& trials, Code anchor, bool is_thorough) {
    const Real most = real_of(from_, anchor);
    const int top = std::ilogb(most);
    // Far enough down for the scale to underflow.
    const int bottom = std::max(from_.quantum, top - 24);
    const std::size_t first = trials.size();
    for (int binade = bottom; is_thorough && binade <= top; ++binade) {
      for (int i = 0; i < 3; ++i) add_binade(trials, binade, {anchor}, most);
    }
    for (int i = 0; i < 6; ++i)
      trials.push_back(block(any_sign() * std::min(most, somewhere_in(between(bottom, top))), {anchor}));
    trials.push_back(block(any_sign() * most, {anchor}));
    trials.push_back(block(0, {anchor}));
    shuffle(std::span(trials).subspan(first));
  }

  void shuffle(std::span<Trial> trials) {
    for (std::size_t i = trials.size(); i > 1; --i) std::swap(trials[i - 1], trials[random_.below(i)]);
  }

  std::vector<Trial> every_scale() {
    std::vector<Trial> trials;
    const auto [low, high] = binades();
    for (int binade = low; binade <= high; ++binade) {
      if (scheme_.is_given()) {
        for (const Real scale : {std::ldexp(Real{1}, binade), somewhere_in(binade), somewhere_in(between(-8, 4))})
          trials.push_back(block(0, given(scale)));
      } else if (scheme_.has_tensor_scale) {
        add_tensor(trials, input(somewhere_in(binade)), binade == 0);
      } else {
        add_binade(trials, binade, {}, largest_of(from_));
        if (binade % 16 == 0) trials.push_back(block(any_sign() * 0, {}));
      }
    }
    if (!scheme_.is_given() && !scheme_.has_tensor_scale) shuffle(trials);
    if (scheme_.has_tensor_scale) add_tensor(trials, plain_setting(1).anchor, true);
    if (scheme_.has_tensor_scale) trials.push_back(block(0, {}));
    return trials;
  }

  /// A block at a scale that is no power of two, where the format has such scales.
  Trial ordinary() {
    const auto [low, high] = binades();
    const Real size = somewhere_in(between(std::max(low, -6), std::min(high, 6)));
    if (scheme_.is_given()) return block(0, given(size));
    return block(size / (1 + 3 * uniform()), {scheme_.has_tensor_scale ? input(size) : 0});
  }

 private:
  const Bench& bench_;
  const Format& from_;
  const Scheme& scheme_;
  Random& random_;
  std::size_t next_top_ = 0;
};

}  // namespace

Trial concentrated(Trial trial, Code x) {
  const Code top = trial.x[trial.top];
  if (x != top) std::ranges::fill(trial.x, x);
  trial.x[trial.top] = top;
  return trial;
}

std::vector<Tally> plan_wide(const Bench& bench) {
  Planner planner(bench);
  const std::optional<Code> at = bench.session.options.at;
  std::vector<Trial> trials = at ? std::vector<Trial>{} : planner.every_scale();
  for (int i = 0; at && i < 8; ++i) {
    const Real x = real_of(bench.from(), *at);
    trials.push_back(planner.block(i % 2 == 0 ? x : -x, planner.plain_setting(std::abs(x))));
  }
  std::vector<Tally> tallies;
  for (auto& [trial, scaling] : planner.scouted(std::move(trials)))
    tallies.emplace_back(scaling && (bench.calls.scheme.is_given() || bench.amax_of(trial) != 0)
                             ? planner.aimed(trial, *scaling)
                             : trial);
  if (at || bench.calls.scheme.is_given()) return tallies;
  // A scale that overlooks the largest input is then far too small.
  const Real largest = largest_of(bench.to());
  for (const Real sign : {1, -1}) {
    for (std::size_t i = 0; i < bench.calls.block; ++i)
      tallies.emplace_back(planner.block(sign * largest, planner.plain_setting(largest), 0x1p-5L));
  }
  return tallies;
}

std::vector<Tally> plan_binade(const Bench& bench) {
  constexpr int steps = 128;
  Planner planner(bench);
  std::vector<Tally> tallies;
  const Real start = std::ldexp(Real{1}, top_binade(bench.to()));
  tallies.reserve(steps);
  for (int step = 0; step < steps; ++step)
    tallies.emplace_back(planner.block(start + start * step / steps, planner.plain_setting(2 * start)));
  return tallies;
}

std::vector<Tally> plan_deep(const Bench& bench) {
  Planner planner(bench);
  std::vector<Trial> trials(8);
  std::ranges::generate(trials, [&] { return planner.ordinary(); });
  std::vector<Tally> tallies;
  for (const auto& [trial, scaling] : planner.scouted(std::move(trials))) {
    if (!scaling) continue;
    const auto [low, high] = planner.places(trial, *scaling);
    const auto add = [&, &trial = trial, &scaling = scaling](Real place) {
      tallies.emplace_back(concentrated(trial, planner.input_at(trial, place, *scaling)));
    };
    // An error in the factor is largest far from zero, and shows soonest next to a representable value.
    const Real zero = place_of(bench.to(), scaling->zero_point);
    const bool downward = bench.calls.scheme.is_given() ? zero - low > high - zero : planner.any_sign() < 0;
    const Real far = downward ? std::ceil(low) + 1 : std::floor(high) - 1;
    for (const Real v : {0x1p-4L, 0x1p-8L, 0x1p-12L}) add(far + v), add(far - v);
    for (const Real place : {far, far + planner.uniform(), zero + planner.any_sign() * planner.uniform(),
                             low + (high - low) * planner.uniform()})
      add(place);
  }
  return tallies;
}

std::vector<std::vector<Trial>> plan_lengths(const Bench& bench) {
  Planner planner(bench);
  const Scheme& scheme = bench.calls.scheme;
  // A prime number of blocks, so that no index that wraps at a power of two meets its own block again.
  std::vector<Trial> trials(scheme.is_given() ? 8 : 61);
  std::ranges::generate(trials, [&] { return planner.ordinary(); });
  if (scheme.has_tensor_scale) {
    // The tensor's largest comes first, so that no block has to be added at the end of a call.
    std::ranges::swap(trials.front(),
                      *std::ranges::max_element(trials, {}, [&](const Trial& one) { return bench.amax_of(one); }));
    for (Trial& trial : trials) trial.setting.anchor = trials.front().x[trials.front().top];
  }
  std::ranges::stable_partition(trials, [](const Trial& trial) { return trial.setting.zero_point != 0; });
  std::vector<std::vector<Trial>> plans;
  for (const auto& [trial, scaling] : planner.scouted(std::move(trials))) {
    if (plans.empty() || scheme.is_given()) plans.emplace_back();
    plans.back().push_back(scaling ? planner.aimed(trial, *scaling) : trial);
  }
  return plans;
}

std::vector<Tally> plan_gap(const Bench& bench) {
  constexpr int steps = 32;
  Planner planner(bench);
  const auto [trial, scaling] = planner.scouted({planner.ordinary()}).front();
  std::vector<Tally> tallies;
  for (int step = 0; scaling && step < steps; ++step) {
    const Real gap = std::floor(planner.places(trial, *scaling).second / 2);
    tallies.emplace_back(
        concentrated(trial, planner.input_at(trial, gap + (step + planner.uniform()) / steps, *scaling)));
  }
  return tallies;
}

std::vector<Tally> plan_integers(const Bench& bench) {
  std::vector<Tally> tallies;
  if (!bench.to().is_fixed() || !bench.pin || !bench.pin->is_unit()) return tallies;
  const Trial trial{std::vector<Code>(bench.calls.block, bench.pin->x), 0, bench.pin->setting};
  Planner planner(bench);
  // Past 2^22 binary32 has too few bits left for the draw.
  const Real large = std::min(std::floor(planner.places(trial, {}).second) - 1, 0x1p22L);
  for (const Real place : {Real{0}, large})
    tallies.emplace_back(concentrated(trial, planner.input_at(trial, place, {})));
  return tallies;
}

std::vector<Tally> plan_specials(const Bench& bench) {
  const Format& from = bench.from();
  std::vector<Code> specials;
  for (const bool negative : {false, true}) {
    if (from.has_infinity) specials.push_back(from.infinity(negative));
    if (from.has_nan()) specials.push_back(from.quiet_nan(negative));
    if (from.nan != Nan::ieee) continue;
    for (const Code payload : {Code{1}, low_mask(from.fraction_bits)})
      specials.push_back(from.infinity(negative) + (payload << from.padding));
  }
  if (const std::optional<Code> at = bench.session.options.at) specials = {*at};
  Planner planner(bench);
  std::vector<Tally> tallies;
  for (const Code special : specials) {
    // Each has calls of its own, so that a NaN in the tensor scale does not speak for an infinity.
    const Setting setting{.scale = special};
    for (std::size_t i = 0; i < std::min<std::size_t>(bench.calls.block, 64); ++i) {
      Trial trial = planner.block(planner.somewhere_in(planner.between(-4, 4)), setting);
      if (!bench.calls.scheme.has_tensor_scale) tallies.emplace_back(trial);
      if (i == 0) std::ranges::fill(trial.x, special);
      trial.x[trial.top] = special;
      tallies.emplace_back(std::move(trial));
    }
  }
  return tallies;
}

}  // namespace sraudit::quantiser
