#include <sraudit/properties/quantiser/blocks/matrix.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/blocks/findings.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit::quantiser {

Code middling_input(const BlockProber& prober) {
  const Pin& pin = *prober.pin;
  const Scaling& scaling = pin.scaling;
  const Real sign = scaling.scale < 0 ? -1 : 1;
  const auto highest = static_cast<Real>(prober.to().largest_rank());
  const auto place = [&](Real x) {
    return std::min(sign * place_of(prober.to(), x * scaling.tensor / scaling.scale + scaling.zero_point), highest);
  };
  const auto [low, high] = pin.ends(prober.calls);
  Real gap = std::min(std::floor(place(high) / 2), Real{2});
  if (prober.calls.scheme.is_given()) gap = std::min(scaling.zero_point + 2, highest - 1);
  if (pin.other) gap = std::floor((place(low) + 3 * place(high)) / 4);
  if (prober.calls.inputs.is_declared() && !pin.other)
    gap = std::min(std::max(gap, std::ceil(place(prober.calls.inputs.least()))),
                   std::floor(place(high) - middle_position));
  const Code x = prober.targets.input_at(sign * (std::max<Real>(gap, pin.other ? gap : 0) + middle_position), scaling);
  return prober.calls.scheme.is_given() ? x
                                        : prober.calls.inputs.code(std::clamp(real_of(prober.from(), x), low, high));
}

void require_one_scale(const BlockProber& prober, const Call& done, std::size_t size) {
  if (!prober.calls.has_one_scaling(done, size / prober.calls.block)) throw ScaleMoved{};
}

Code upper_result(const BlockProber& prober, const Call& done, std::size_t size, Code x) {
  const Scaling scaling = prober.calls.scaling(done, 0, prober.pin->setting);
  const ScaledTarget target = prober.targets.of(real_of(prober.from(), x), scaling);
  const Real away = target.value < 0 ? target.first : target.last;
  std::optional<Code> other;
  for (std::size_t i = 0; i < size; ++i) {
    if (done.x().get(i) != x || done.y().get(i) == other) continue;
    other = done.y().get(i);
    if (prober.targets.read(*other, scaling) == away) return *other;
  }
  return poison;
}

void settle(const BlockProber& prober, BlockVerdicts& verdicts, CheckId id,
            const std::function<std::vector<Suspect>()>& search) {
  try {
    if (!prober.pin) throw ScaleMoved{};
    std::vector<Suspect> suspects = search();
    if (const Suspect* confirmed = first_confirmed(prober.session, suspects, false))
      verdicts.statuses[id].findings.push_back(confirmed->finding());
  } catch (const ScaleMoved&) {
    verdicts.statuses[id].unresolved = "draws cannot be compared, because no largest input holds the scale fixed";
  }
}

std::size_t BlockMatrix::blocks_in_call() const {
  const std::size_t length =
      std::min<std::uint64_t>(prober_->session.scaled(1 << 17, 1 << 14), Workspace::longest_call / 2);
  return std::bit_floor(std::max<std::size_t>(length / prober_->calls.block, prober_->calls.is_large() ? 16 : 64));
}

std::vector<Outcomes> BlockMatrix::draw(std::size_t calls) const {
  const std::size_t size = prober_->calls.block;
  const std::size_t blocks = blocks_in_call();
  std::vector<Outcomes> rows(size, Outcomes(calls * blocks));
  for (std::size_t made = 0; made < calls; ++made) {
    const Call call = prober_->calls.prepare(blocks * size, prober_->pin->setting);
    repeat_block(call.x(), trial().x, blocks);
    const Call done = prober_->calls.draw(prober_->session, call);
    require_one_scale(*prober_, done, blocks * size);
    std::vector<std::uint64_t> ups(blocks * size / 64 + 1);
    simd::mark(done.y(), blocks * size, upper_result(*prober_, done, blocks * size, x_), ups.data());
    for (std::size_t word = 0; word < ups.size(); ++word) {
      for (std::uint64_t bits = ups[word]; bits != 0; bits &= bits - 1) {
        const auto index = static_cast<std::uint32_t>(64 * word + std::countr_zero(bits));
        rows[index % static_cast<std::uint32_t>(size)].set(made * blocks + index / static_cast<std::uint32_t>(size));
      }
    }
  }
  return rows;
}

std::vector<Outcomes> BlockMatrix::draw_ends(std::size_t calls) const {
  const std::size_t size = prober_->calls.block;
  const std::size_t length = short_length();
  const Code anchor = prober_->pin->setting.anchor;
  std::vector<Outcomes> rows(2 * size, Outcomes(calls));
  for (std::size_t made = 0; made < calls; ++made) {
    const Call call = prober_->calls.prepare(length, {});
    repeat_block(call.x(), trial().x, length / size);
    if (anchor != 0) simd::fill(call.x().from(static_cast<std::ptrdiff_t>(size)), size, anchor);
    const Call done = prober_->calls.draw(prober_->session, call);
    if (prober_->calls.scale_codes(done, 0) != prober_->calls.scale_codes(done, length / size - 1)) throw ScaleMoved{};
    const Code up = upper_result(*prober_, done, length, x_);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (done.y().get(row < size ? row : length - 2 * size + row) == up) rows[row].set(made);
    }
  }
  return rows;
}

Finding BlockMatrix::finding(std::size_t position, std::string message, const std::string& observed,
                             Cause cause) const {
  const Source source{.lane = position, .length = blocks_in_call() * prober_->calls.block};
  Finding made = finding_at(*prober_, trial(), position, source, cause, std::move(message));
  made.witness->word.reset(), made.witness->seed.reset();
  made.expected = "each element has a draw of its own";
  const std::string pin =
      prober_->calls.scheme.is_given()
          ? ""
          : fmt::format("with {} at position {}, ", input_text(prober_->from(), prober_->pin->x), top_);
  made.observed = fmt::format("in blocks of x = {}, {}{}", input_text(prober_->from(), x_), pin, observed);
  made.fix = prober_->calls.signature.randomness.has_words()
                 ? "round element i with word i"
                 : "take fresh random bits for every element, keyed by its index in the whole call";
  return made;
}

std::vector<std::size_t> BlockMatrix::positions() const {
  std::vector<std::size_t> all;
  for (std::size_t i = 0; i < prober_->calls.block; ++i) {
    if (i != top_ && (!prober_->pin->other || i != other_end(top_))) all.push_back(i);
  }
  return all;
}

std::vector<std::size_t> BlockMatrix::paired_positions() const {
  std::vector<std::size_t> kept = positions();
  const std::size_t block = prober_->calls.block;
  const std::size_t row = prober_->calls.scheme.sides()[1];
  std::erase_if(kept, [&](std::size_t i) {
    return prober_->calls.is_large() && i >= 16 && i + 16 < block && !std::has_single_bit(i) &&
           !std::has_single_bit(i - 2) && i != row + 2;
  });
  return kept;
}

BlockInputs BlockMatrix::trial() const {
  BlockInputs made{std::vector<Code>(prober_->calls.block, x_), top_, prober_->pin->setting};
  // Where the scale is given, the pin is no input.
  if (!prober_->calls.scheme.is_given())
    prober_->pin->place(top_, [&](std::size_t position, Code x) { made.x[position] = x; });
  return made;
}

}  // namespace sraudit::quantiser
