#include <sraudit/properties/block_tally.hpp>

#include <fmt/format.h>
#include <cmath>
#include <cstring>
#include <sraudit/properties/wording.hpp>
#include <utility>

namespace sraudit::quantiser {
namespace {

constexpr std::size_t call_length = std::size_t{1} << 16;

ScaleTally start_tally(const Bench& bench, const Tally& tally, const Call& done, std::size_t block) {
  ScaleTally made{bench.calls.scale_codes(done, block), bench.calls.scaling(done, block, tally.trial.setting),
                  Source::of(done, block * bench.calls.block)};
  const bool has_targets = made.is_valid() && made.scaling.scale != 0 && std::isfinite(bench.amax_of(tally.trial));
  for (const Code x : tally.inputs) {
    made.elements.push_back({x, has_targets ? bench.targets.of(real_of(bench.from(), x), made.scaling)
                                            : Target{.first = 0, .last = 1, .is_unjudged = true}});
  }
  return made;
}

/// Past the largest value a result is that value, unless the scale could not help it or the contract says otherwise.
bool is_allowed(const Bench& bench, const ScaleTally& under, const Target& target, Real place, Code y) {
  const std::optional<Overflow> declared = bench.session.options.contract.overflow;
  if (std::isfinite(place)) {
    const bool must_overflow = target.excess >= 1 && declared && declared != Overflow::saturate;
    return !must_overflow && place >= target.first && place <= target.last;
  }
  const Decoded got = bench.calls.signature.result_format().decode(y);
  if (std::abs(target.value) + target.slack <= largest_of(bench.to())) return false;
  if (!declared && !bench.is_saturated(under.scaling)) return false;
  if (got.kind == Class::nan) return declared ? declared == Overflow::nan : !bench.to().has_infinity;
  return got.kind == Class::infinite && (place < 0) == (target.value < 0) &&
         declared.value_or(Overflow::inf) == Overflow::inf;
}

void count_unknown(const Bench& bench, const ScaleTally& under, ElementTally& element, Code y, const Source& source) {
  const Real place = bench.targets.read(y, under.scaling);
  element.least = std::fmin(element.least, place);
  element.most = std::fmax(element.most, place);
  element.gave_nan = element.gave_nan || bench.calls.signature.result_format().decode(y).kind == Class::nan;
  if (element.target.is_unjudged) {
    element.known[1] = std::exchange(element.known[0], y);
  } else if (is_allowed(bench, under, element.target, place, y)) {
    const bool has_left = place != element.target.nearest;
    element.known.at(has_left ? 1 : 0) = y;
    element.left += has_left ? 1 : 0;
  } else if (element.wrong++ == 0) {
    element.first_wrong = {y, place, source};
  }
}

void count(const Bench& bench, Tally& tally, const Call& done, std::size_t block) {
  auto under = std::ranges::find(tally.scales, bench.calls.scale_codes(done, block), &ScaleTally::codes);
  if (under == tally.scales.end()) {
    // Scales that are noise need not all be kept.
    if (tally.scales.size() >= 8) return;
    under = tally.scales.insert(under, start_tally(bench, tally, done, block));
  }
  const std::size_t first = block * bench.calls.block;
  const std::size_t size = std::min(bench.calls.block, done.size - first);
  with_width(done.y().width, [&]<class T>(T) {
    const T* results = done.y().as<T>() + first;
    for (std::size_t i = 0; i < size; ++i) {
      ElementTally& element = under->elements[tally.input_at[i]];
      const Code y = results[i];
      ++element.draws;
      // Without a branch on which of the two it is, which chance would defeat.
      const auto is_other = static_cast<unsigned>(element.known[1] == y);
      element.left += is_other;
      if ((is_other | static_cast<unsigned>(element.known[0] == y)) != 0) continue;
      if (element.first_wrong && element.first_wrong->y == y) {
        ++element.wrong;
      } else {
        count_unknown(bench, *under, element, y, Source::of(done, first + i));
      }
    }
  });
}

void draw_together(const Bench& bench, std::span<Tally> tallies, std::size_t repeats) {
  const std::size_t round = tallies.size() * bench.calls.block;
  for (std::size_t made = 0, copies = 0; made < repeats; made += copies) {
    copies = std::clamp<std::size_t>(call_length / round, 1, repeats - made);
    bench.draw_call(tallies, copies * round);
  }
}

}  // namespace

bool ScaleTally::is_valid() const { return std::isfinite(scaling.scale) && std::isnormal(scaling.tensor); }

Tally::Tally(Trial chosen) : trial(std::move(chosen)) {
  for (const Code x : trial.x) {
    auto known = std::ranges::find(inputs, x);
    if (known == inputs.end()) known = inputs.insert(known, x);
    input_at.push_back(static_cast<std::uint16_t>(known - inputs.begin()));
  }
}

bool Tally::has_wrong_result() const {
  return std::ranges::any_of(scales, [](const ScaleTally& under) {
    return std::ranges::any_of(under.elements, [](const ElementTally& element) { return element.wrong > 0; });
  });
}

bool Bench::is_saturated(const Scaling& scaling) const {
  // A tensor scale is there to keep the scales within their range.
  return calls.scheme.is_given() || (std::abs(scaling.scale) == largest_of(calls.scheme.scale) &&
                                     (scaling.tensor == 1 || calls.scheme.scale.precision() == 1));
}

void Bench::draw(std::span<Tally> tallies, std::size_t repeats) const {
  while (!tallies.empty()) {
    std::size_t count = 1;
    while (count < std::min(tallies.size(), call_length / calls.block) &&
           tallies[count].trial.setting == tallies[0].trial.setting)
      ++count;
    draw_together(*this, tallies.first(count), repeats);
    tallies = tallies.subspan(count);
  }
}

void Bench::draw_call(std::span<Tally> tallies, std::size_t size) const {
  // The tensor's largest input is not always to be its last.
  Setting setting = tallies.front().trial.setting;
  const Real anchor = std::abs(real_of(from(), setting.anchor));
  if (std::ranges::any_of(tallies, [&](const Tally& tally) { return amax_of(tally.trial) == anchor; }))
    setting.anchor = 0;
  std::vector<Code> inputs;
  for (const Tally& tally : tallies) inputs.insert(inputs.end(), tally.trial.x.begin(), tally.trial.x.end());
  const Call call = calls.prepare(size, setting);
  const std::size_t rest = size % inputs.size();
  if (size > rest) repeat_block(call.x(), inputs, size / inputs.size());
  call.x().from(static_cast<std::ptrdiff_t>(size - rest)).write(std::span<const Code>(inputs).first(rest));
  const Call done = calls.draw(session, call);
  for (std::size_t i = 0; i * calls.block < size; ++i) count(*this, tallies[i % tallies.size()], done, i);
}

std::optional<Scaling> Bench::scaling_alone(const Trial& trial) const {
  Tally alone(trial);
  draw({&alone, 1}, 128);
  // A scale that strays from the block before or after shows at an end of the call.
  const auto most =
      std::ranges::max_element(alone.scales, {}, [](const ScaleTally& one) { return one.elements.front().draws; });
  const auto copies = static_cast<std::uint64_t>(std::ranges::count(alone.input_at, 0));
  return most->elements.front().draws >= 126 * copies ? std::optional(most->scaling) : std::nullopt;
}

Finding finding_at(const Bench& bench, const Trial& trial, std::size_t position, const Source& source,
                   std::string message) {
  const Randomness& randomness = bench.calls.signature.randomness;
  const Scheme& scheme = bench.calls.scheme;
  Witness witness{bench.from().hex(trial.x[position]), bench.from().describe(trial.x[position])};
  if (randomness.has_words()) witness.word = fmt::format("{:#x}", source.word);
  if (randomness.has_seed()) witness.seed = fmt::format("{:#x}", source.seed);
  witness.index = source.lane;
  witness.length = source.length;
  if (scheme.is_given()) witness.operands.push_back(scheme.scale.hex(trial.setting.scale));
  if (scheme.has_zero_point)
    witness.operands.push_back(fmt::format("{:#010x}", static_cast<std::uint32_t>(trial.setting.zero_point)));
  return {.message = std::move(message), .witness = std::move(witness), .replay = bench.session.options.command};
}

std::string real_text(Real value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value < 0 ? "-infinity" : "infinity";
  if (is_power_of_two(value) && std::abs(std::ilogb(value)) > 10)
    return fmt::format("{}2^{}", value < 0 ? "-" : "", std::ilogb(value));
  return fmt::format("{:.9g}", value);
}

std::string name_scaling(const Bench& bench, const Scaling& scaling) {
  const Scheme& scheme = bench.calls.scheme;
  return fmt::format("the scale {}{}{}", real_text(scaling.scale),
                     scheme.has_tensor_scale ? " and the tensor scale " + real_text(scaling.tensor) : "",
                     scheme.has_zero_point ? " and the zero point " + real_text(scaling.zero_point) : "");
}

std::string name_element(const Bench& bench, const Trial& trial, Code x, const Scaling& scaling) {
  const std::string block = bench.calls.scheme.is_given() ? ""
                            : x == trial.x[trial.top]     ? ", the largest of its block,"
                                                          : fmt::format(", in a block whose largest is {},",
                                                                        input_text(bench.from(), trial.x[trial.top]));
  return fmt::format("x = {}{} has the target {} under {}, and", input_text(bench.from(), x), block,
                     real_text(bench.targets.of(real_of(bench.from(), x), scaling).value),
                     name_scaling(bench, scaling));
}

}  // namespace sraudit::quantiser
