#include <sraudit/properties/quantiser/blocks/matrix.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/blocks/findings.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit::quantiser {

Code middling_input(const BlockProber& prober) {
  const Scaling& scaling = prober.pin->scaling;
  if (prober.calls.scheme.is_given()) {
    const Real gap = std::min(scaling.zero_point + 2, static_cast<Real>(prober.to().largest_rank() - 1));
    return prober.targets.input_at(gap + middle_position, scaling);
  }
  const Real top =
      std::abs(place_of(prober.to(), real_of(prober.from(), prober.pin->x) * scaling.tensor / scaling.scale));
  const Real place = std::min(std::floor(top / 2), Real{2}) + middle_position;
  return prober.targets.input_at(scaling.scale < 0 ? -place : place, scaling);
}

void require_one_scale(const BlockProber& prober, const Call& done, std::size_t size) {
  const std::size_t blocks = size / prober.calls.block;
  if (!prober.calls.scheme.is_given() && simd::run_length(done.results[1], blocks) != blocks) throw ScaleMoved{};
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
  return std::bit_floor(std::max<std::size_t>(length / prober_->calls.block, 64));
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
  made.observed = fmt::format("in blocks of x = {}, with {} at position {}, {}", input_text(prober_->from(), x_),
                              input_text(prober_->from(), prober_->pin->x), top_, observed);
  made.fix = prober_->calls.signature.randomness.has_words()
                 ? "round element i with word i"
                 : "take fresh random bits for every element, keyed by its index in the whole call";
  return made;
}

std::vector<std::size_t> BlockMatrix::positions() const {
  std::vector<std::size_t> all;
  for (std::size_t i = 0; i < prober_->calls.block; ++i) {
    if (i != top_) all.push_back(i);
  }
  return all;
}

BlockInputs BlockMatrix::trial() const {
  BlockInputs made{std::vector<Code>(prober_->calls.block, x_), top_, prober_->pin->setting};
  made.x[top_] = prober_->pin->x;
  return made;
}

}  // namespace sraudit::quantiser
