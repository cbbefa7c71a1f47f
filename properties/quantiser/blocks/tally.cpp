#include <sraudit/properties/quantiser/blocks/tally.hpp>

#include <cmath>
#include <utility>

namespace sraudit::quantiser {
namespace {

ScaleTally start_tally(const BlockProber& prober, const BlockTally& tally, const Call& done, std::size_t block,
                       std::size_t first) {
  ScaleTally made{prober.calls.scale_codes(done, block), prober.calls.scaling(done, block, tally.trial.setting),
                  Source::of(done, first)};
  const bool has_targets = made.is_valid() && made.scaling.scale != 0 && std::isfinite(prober.amax_of(tally.trial));
  made.elements.reserve(tally.inputs.size());
  for (const Code x : tally.inputs) {
    made.elements.push_back({x, has_targets ? prober.targets.of(real_of(prober.from(), x), made.scaling)
                                            : ScaledTarget{.first = 0, .last = 1, .is_unjudged = true}});
  }
  return made;
}

/// The tally of the scaling that a block of a call has. Scales that are noise need not all be kept, so it may be null.
ScaleTally* tally_under(const BlockProber& prober, BlockTally& tally, const Call& done, std::size_t block,
                        std::size_t first) {
  const auto under = std::ranges::find(tally.scales, prober.calls.scale_codes(done, block), &ScaleTally::codes);
  if (under != tally.scales.end()) return &*under;
  return tally.scales.size() >= 8 ? nullptr
                                  : &tally.scales.emplace_back(start_tally(prober, tally, done, block, first));
}

/// Past the largest value a result is that value, unless the scale could not help it or the contract says otherwise.
bool is_allowed(const BlockProber& prober, const ScaleTally& under, const ScaledTarget& target, Real place, Code y) {
  const std::optional<Overflow> declared = prober.session.options.contract.overflow;
  if (std::isfinite(place)) {
    const bool must_overflow = target.excess >= 1 && declared && declared != Overflow::saturate;
    return !must_overflow && place >= target.first && place <= target.last;
  }
  const Decoded got = prober.calls.signature.result_format().decode(y);
  if (std::abs(target.value) + target.slack <= largest_of(prober.to())) return false;
  if (!declared && !prober.is_saturated(under.scaling)) return false;
  if (got.kind == Class::nan) return declared ? declared == Overflow::nan : !prober.to().has_infinity;
  return got.kind == Class::infinite && (place < 0) == (target.value < 0) &&
         declared.value_or(Overflow::inf) == Overflow::inf;
}

void count_unknown(const BlockProber& prober, const ScaleTally& under, ElementTally& element, Code y,
                   const Source& source) {
  const Real place = prober.targets.read(y, under.scaling);
  element.least = std::fmin(element.least, place);
  element.most = std::fmax(element.most, place);
  element.gave_nan = element.gave_nan || prober.calls.signature.result_format().decode(y).kind == Class::nan;
  if (element.target.is_unjudged) {
    element.known[1] = std::exchange(element.known[0], y);
  } else if (is_allowed(prober, under, element.target, place, y)) {
    const bool has_left = place != element.target.nearest;
    element.known.at(has_left ? 1 : 0) = y;
    element.left += has_left ? 1 : 0;
  } else if (element.wrong++ == 0) {
    element.first_wrong = {y, place, source};
  }
}

/// Counts the results of one input at every `stride`-th index from `first` to below `end`.
template <class T>
void count_element(const BlockProber& prober, const ScaleTally& under, ElementTally& element, const Call& done,
                   std::size_t first, std::size_t end, std::size_t stride) {
  const T* results = done.y().as<T>();
  for (std::size_t i = first; i < end; i += stride) {
    const auto [nearest, other] = element.known;
    std::uint64_t draws = 0;
    std::uint64_t left = 0;
    // Without a branch on which of the two it is, which chance would defeat.
    for (; i < end; i += stride, ++draws) {
      const auto is_other = static_cast<unsigned>(other == results[i]);
      if ((is_other | static_cast<unsigned>(nearest == results[i])) == 0) break;
      left += is_other;
    }
    element.draws += draws;
    element.left += left;
    if (i >= end) return;
    ++element.draws;
    if (element.first_wrong && element.first_wrong->y == results[i]) {
      ++element.wrong;
    } else {
      count_unknown(prober, under, element, results[i], Source::of(done, i));
    }
  }
}

/// Counts every `stride`-th block of a call from `block` on, up to `size` elements. Those in a row with one scaling are
/// taken together, a position at a time, which keeps the counts in registers.
void count(const BlockProber& prober, BlockTally& tally, const Call& done, std::size_t block, std::size_t stride,
           std::size_t size) {
  const std::size_t length = prober.calls.block;
  for (std::size_t next = block; block * length < size; block = next) {
    const std::pair codes = prober.calls.scale_codes(done, block);
    while (next * length < size && prober.calls.scale_codes(done, next) == codes) next += stride;
    ScaleTally* under = tally_under(prober, tally, done, block, block * length);
    if (under == nullptr) continue;
    with_width(done.y().width, [&]<class T>(T) {
      for (std::size_t i = 0; i < length; ++i) {
        count_element<T>(prober, *under, under->elements[tally.input_at[i]], done, block * length + i,
                         std::min(next * length, size), stride * length);
      }
    });
  }
}

void draw_together(const BlockProber& prober, std::span<BlockTally> tallies, std::size_t repeats) {
  const std::size_t round = tallies.size() * prober.calls.block;
  for (std::size_t made = 0, copies = 0; made < repeats; made += copies) {
    copies = std::clamp<std::size_t>(BlockProber::call_length / round, 1, repeats - made);
    prober.draw_call(tallies, copies * round);
  }
}

}  // namespace

bool ScaleTally::is_valid() const { return std::isfinite(scaling.scale) && std::isnormal(scaling.tensor); }

BlockTally::BlockTally(BlockInputs chosen) : trial(std::move(chosen)) {
  for (const Code x : trial.x) {
    auto known = std::ranges::find(inputs, x);
    if (known == inputs.end()) known = inputs.insert(known, x);
    input_at.push_back(static_cast<std::uint16_t>(known - inputs.begin()));
  }
}

const ElementTally& BlockTally::top_under(const ScaleTally& under) const { return under.elements[input_at[trial.top]]; }

bool BlockTally::has_wrong_result() const {
  return std::ranges::any_of(scales, [](const ScaleTally& under) {
    return std::ranges::any_of(under.elements, [](const ElementTally& element) { return element.wrong > 0; });
  });
}

BlockInputs BlockProber::filled(BlockInputs trial, Code x) const {
  const Pin ends = pin_of(trial, {});
  std::ranges::fill(trial.x, x);
  ends.place(trial.top, [&](std::size_t position, Code end) { trial.x[position] = end; });
  return trial;
}

Real BlockProber::reach_of(const BlockInputs& trial, bool holds_zero) const {
  if (calls.scheme.is_given()) return 0;
  if (!calls.scheme.has_zero_point) return amax_of(trial);
  const auto [low, high] = pin_of(trial, {}).ends(calls);
  const Real span = holds_zero ? std::max<Real>(high, 0) - std::min<Real>(low, 0) : high - low;
  return span * largest_of(to()) / (largest_of(to()) + largest_of(to(), true));
}

bool BlockProber::is_saturated(const Scaling& scaling) const {
  // A tensor scale is there to keep the scales within their range.
  return calls.scheme.is_given() || (std::abs(scaling.scale) == largest_of(calls.scheme.scale) &&
                                     (!calls.scheme.has_tensor_scale || calls.scheme.scale.precision() == 1));
}

void BlockProber::draw(std::span<BlockTally> tallies, std::size_t repeats) const {
  // Few blocks with many copies each are the quickest to count. An odd number of them is in step with no vector.
  const std::size_t blocks = call_length / calls.block;
  repeats = std::max<std::size_t>(repeats, 1);
  const std::size_t most = std::min(std::max<std::size_t>(blocks / repeats, 61) | 1, blocks);
  while (!tallies.empty()) {
    std::size_t count = 1;
    while (count < std::min(tallies.size(), most) && tallies[count].trial.setting == tallies[0].trial.setting) ++count;
    draw_together(*this, tallies.first(count), repeats);
    tallies = tallies.subspan(count);
  }
}

void BlockProber::draw_call(std::span<BlockTally> tallies, std::size_t size) const {
  // The tensor's largest input is not always to be its last.
  Setting setting = tallies.front().trial.setting;
  const Real anchor = std::abs(real_of(from(), setting.anchor));
  if (std::ranges::any_of(tallies, [&](const BlockTally& tally) { return amax_of(tally.trial) == anchor; }))
    setting.anchor = 0;
  std::vector<Code> inputs;
  for (const BlockTally& tally : tallies) inputs.insert(inputs.end(), tally.trial.x.begin(), tally.trial.x.end());
  const Call call = calls.prepare(size, setting);
  const std::size_t rest = size % inputs.size();
  if (size > rest) repeat_block(call.x(), inputs, size / inputs.size());
  call.x().from(static_cast<std::ptrdiff_t>(size - rest)).write(std::span<const Code>(inputs).first(rest));
  const Call done = calls.draw(session, call);
  for (std::size_t i = 0; i < tallies.size(); ++i) count(*this, tallies[i], done, i, tallies.size(), size);
}

void BlockProber::count_tile(BlockTally& tally, const Call& done, std::size_t number, const Tiling::Tile& tile) const {
  ScaleTally* under = tally_under(*this, tally, done, number, tile.first);
  with_width(done.y().width, [&]<class T>(T) {
    for (std::size_t i = 0; under != nullptr && i < tile.size(); ++i) {
      const std::size_t place = tile.place(i);
      const auto element = std::ranges::find(under->elements, done.x().get(place), &ElementTally::x);
      if (element != under->elements.end()) count_element<T>(*this, *under, *element, done, place, place + 1, 1);
    }
  });
}

std::optional<Scaling> BlockProber::scaling_alone(const BlockInputs& trial) const {
  BlockTally alone(trial);
  draw({&alone, 1}, 128);
  // A scale that strays from the block before or after shows at an end of the call.
  const auto most =
      std::ranges::max_element(alone.scales, {}, [](const ScaleTally& one) { return one.elements.front().draws; });
  const auto copies = static_cast<std::uint64_t>(std::ranges::count(alone.input_at, 0));
  return most->elements.front().draws >= 126 * copies ? std::optional(most->scaling) : std::nullopt;
}

}  // namespace sraudit::quantiser
