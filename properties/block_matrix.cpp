#include <sraudit/properties/block_matrix.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/block_findings.hpp>
#include <sraudit/properties/simd.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit::quantiser {

Code middling_input(const Bench& bench) {
  const Scaling& scaling = bench.pin->scaling;
  if (bench.calls.scheme.is_given()) {
    const Real gap = std::min(scaling.zero_point + 2, static_cast<Real>(bench.to().largest_rank() - 1));
    return bench.targets.input_at(gap + middle_position, scaling);
  }
  const Real top = std::abs(place_of(bench.to(), real_of(bench.from(), bench.pin->x) * scaling.tensor / scaling.scale));
  const Real place = std::min(std::floor(top / 2), Real{2}) + middle_position;
  return bench.targets.input_at(scaling.scale < 0 ? -place : place, scaling);
}

void require_one_scale(const Bench& bench, const Call& done, std::size_t size) {
  const std::size_t blocks = size / bench.calls.block;
  if (!bench.calls.scheme.is_given() && simd::run_length(done.results[1], blocks) != blocks) throw ScaleMoved{};
}

Code upper_result(const Bench& bench, const Call& done, std::size_t size, Code x) {
  const Scaling scaling = bench.calls.scaling(done, 0, bench.pin->setting);
  const Target target = bench.targets.of(real_of(bench.from(), x), scaling);
  const Real away = target.value < 0 ? target.first : target.last;
  std::optional<Code> other;
  for (std::size_t i = 0; i < size; ++i) {
    if (done.x().get(i) != x || done.y().get(i) == other) continue;
    other = done.y().get(i);
    if (bench.targets.read(*other, scaling) == away) return *other;
  }
  return Session::poison;
}

void settle(const Bench& bench, Dossier& dossier, CheckId id, const std::function<std::vector<Suspect>()>& search) {
  try {
    if (!bench.pin) throw ScaleMoved{};
    std::vector<Suspect> suspects = search();
    if (const Suspect* confirmed = first_confirmed(bench.session, suspects, false))
      dossier.statuses[id].findings.push_back(confirmed->finding());
  } catch (const ScaleMoved&) {
    dossier.statuses[id].unresolved = "draws cannot be compared, because no largest input holds the scale fixed";
  }
}

std::size_t BlockMatrix::blocks_in_call() const {
  const std::size_t length =
      std::min<std::uint64_t>(bench_->session.scaled(1 << 17, 1 << 14), Workspace::longest_call / 2);
  return std::bit_floor(std::max<std::size_t>(length / bench_->calls.block, 64));
}

std::vector<Outcomes> BlockMatrix::draw(std::size_t calls) const {
  const std::size_t size = bench_->calls.block;
  const std::size_t blocks = blocks_in_call();
  std::vector<Outcomes> rows(size, Outcomes(calls * blocks));
  for (std::size_t made = 0; made < calls; ++made) {
    const Call call = bench_->calls.prepare(blocks * size, bench_->pin->setting);
    repeat_block(call.x(), trial().x, blocks);
    const Call done = bench_->calls.draw(bench_->session, call);
    require_one_scale(*bench_, done, blocks * size);
    std::vector<std::uint64_t> ups(blocks * size / 64 + 1);
    simd::mark(done.y(), blocks * size, upper_result(*bench_, done, blocks * size, x_), ups.data());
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
  const std::size_t size = bench_->calls.block;
  const std::size_t length = short_length();
  const Code anchor = bench_->pin->setting.anchor;
  std::vector<Outcomes> rows(2 * size, Outcomes(calls));
  for (std::size_t made = 0; made < calls; ++made) {
    const Call call = bench_->calls.prepare(length, {});
    repeat_block(call.x(), trial().x, length / size);
    if (anchor != 0) simd::fill(call.x().from(static_cast<std::ptrdiff_t>(size)), size, anchor);
    const Call done = bench_->calls.draw(bench_->session, call);
    if (bench_->calls.scale_codes(done, 0) != bench_->calls.scale_codes(done, length / size - 1)) throw ScaleMoved{};
    const Code up = upper_result(*bench_, done, length, x_);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (done.y().get(row < size ? row : length - 2 * size + row) == up) rows[row].set(made);
    }
  }
  return rows;
}

Finding BlockMatrix::finding(std::size_t position, std::string message, const std::string& observed) const {
  const Source source{.lane = position, .length = blocks_in_call() * bench_->calls.block};
  Finding made = finding_at(*bench_, trial(), position, source, std::move(message));
  made.witness->word.reset(), made.witness->seed.reset();
  made.expected = "each element has a draw of its own";
  made.observed = fmt::format("in blocks of x = {}, with {} at position {}, {}", input_text(bench_->from(), x_),
                              input_text(bench_->from(), bench_->pin->x), top_, observed);
  made.fix = bench_->calls.signature.randomness.has_words()
                 ? "round element i with word i"
                 : "take fresh random bits for every element, keyed by its index in the whole call";
  return made;
}

std::vector<std::size_t> BlockMatrix::positions() const {
  std::vector<std::size_t> all;
  for (std::size_t i = 0; i < bench_->calls.block; ++i) {
    if (i != top_) all.push_back(i);
  }
  return all;
}

Trial BlockMatrix::trial() const {
  Trial made{std::vector<Code>(bench_->calls.block, x_), top_, bench_->pin->setting};
  made.x[top_] = bench_->pin->x;
  return made;
}

}  // namespace sraudit::quantiser
