#include <sraudit/properties/quantiser/blocks/pinned_cast.hpp>

#include <cmath>
#include <cstring>
#include <sraudit/properties/exhaustive/pass.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit::quantiser {
namespace {

/// Whether the cast can be run on the kernel's tensors. Each tile of a fixed shape needs room for the pin to move.
bool can_pin_tensors(const Calls& calls) {
  const Tensors& tensors = calls.signature.shape.tensors;
  if (calls.scheme.second != Second::none) return false;
  if (calls.scheme.is_given() || tensors.kind != Tensors::Kind::fixed) return true;
  const Tensor tensor = Tensor::of(tensors.extents);
  const Tiling tiling(calls.scheme.sides(), tensor.rows(), tensor.columns());
  return tiling[tiling.count() - 1].size() >= 4;
}

Signature cast_signature(const Calls& calls, const std::optional<Pin>& pin) {
  Signature signature = calls.signature;
  signature.shape = {.tensors = can_pin_tensors(calls) ? signature.shape.tensors : Tensors{}};
  // No contract says which draws a second output takes.
  if (calls.output != 0) signature.randomness.has_offset = false;
  // The most negative code of a block's elements is larger than any pin.
  if (!calls.scheme.is_given() && signature.to.sign == Sign::twos_complement) signature.to.symmetric = true;
  if (pin && !pin->is_unit()) signature.output = Output::code, signature.holder.reset();
  return signature;
}

void copy(Column from, std::size_t first, Column to, std::size_t place, std::size_t count) {
  std::memcpy(to.data + place * to.width, from.data + first * from.width, count * from.width);
}

/// Replaces each element by convert(element), which is slow, and needed for only a few different ones.
template <class Convert>
void convert_each(Column from, Column to, std::size_t size, Convert convert) {
  std::array<std::optional<std::pair<Code, Code>>, 2> known;
  for (std::size_t i = 0; i < size; ++i) {
    const Code code = from.get(i);
    if (!known[0] || known[0]->first != code) std::swap(known[0], known[1]);
    if (!known[0] || known[0]->first != code) known[0] = {code, convert(code)};
    to.set(i, known[0]->second);
  }
}

}  // namespace

PinnedCast::PinnedCast(const Calls& calls, const Targets& targets, const std::optional<Pin>& pin,
                       Workspace& session_memory)
    : Kernel(calls.kernel.name(), cast_signature(calls, pin)),
      calls_(calls),
      targets_(targets),
      pin_(pin),
      session_memory_(session_memory) {}

bool PinnedCast::makes_room() const {
  return !calls_.scheme.is_given() && !calls_.scheme.has_zero_point && !signature().randomness.has_offset;
}

std::set<Area> PinnedCast::areas_outside() const {
  std::set<Area> outside;
  if (!pin_ || (calls_.scheme.is_given() && pin_->is_unit())) return outside;
  const auto [low, high] = pin_->ends(calls_);
  const auto is_held = [&, low = low, high = high](Code target) {
    const Scaling& scaling = pin_->scaling;
    const Real x = (real_of(signature().from, target) - scaling.zero_point) * scaling.scale / scaling.tensor;
    // Under the unit pin the cast keeps within the range by itself.
    if (!pin_->is_unit() && !calls_.inputs.holds(x)) return false;
    return (x >= low && x <= high) || (x >= 0 && x < low && pin_->is_unit() && low == calls_.inputs.least());
  };
  const Cast cast(signature(), {});
  for (const Stretch& in : cast.stretches()) {
    if (!in.in_range() || !is_held(in.code(0)) || !is_held(in.code(in.size - 1))) outside.insert(Area::of(in));
  }
  return outside;
}

Widening PinnedCast::widening() const {
  const bool is_scaled = pin_ && !pin_->is_unit();
  const std::size_t whole = calls_.scheme.is_given() ? 1 : calls_.scheme.granule();
  return {.own = makes_room() ? whole / calls_.block * (calls_.block - 1) : whole,
          .whole = whole,
          .spare = calls_.scheme.has_tensor_scale ? whole : 0,
          .copies = is_scaled ? 5U : 1U,
          .is_slow = is_scaled || calls_.scheme.second != Second::none || calls_.scheme.chooses_zero_point()};
}

template <class Visit>
void PinnedCast::for_each_span(std::size_t size, Visit visit) const {
  const std::size_t last = calls_.block - 1;
  const bool rotates = signature().randomness.has_words();
  for (std::size_t block = 0, position = last, first = 0; first < size; ++block) {
    const std::size_t end = std::min(block * last + position, size);
    visit(first, first + block, end - first);
    first = end;
    if (rotates) position = position == 0 ? last : position - 1;
  }
}

void PinnedCast::spread(Column from, Column to, std::size_t size, std::size_t length, Code pin) const {
  simd::fill(to, length, pin);
  for_each_span(size,
                [&](std::size_t outer, std::size_t inner, std::size_t count) { copy(from, outer, to, inner, count); });
}

Call PinnedCast::prepare(const Call& call, std::size_t size) const {
  const std::size_t shift = reinterpret_cast<std::uintptr_t>(call.x().data) % 64 / call.x().width;
  Call inner = call.tensor.is_set ? calls_.prepare_exactly(size, call.tensor, pin_->setting, thread_of_pass(), shift)
                                  : calls_.prepare(size, pin_->setting, thread_of_pass(), shift);
  inner.seed = call.seed;
  inner.offset = call.offset;
  if (call.padding_limit == call.size) inner.padding_limit = inner.size;
  return inner;
}

void PinnedCast::spread_over_binades() {
  const Format& from = calls_.signature.from;
  const Real top = std::abs(real_of(from, pin_->x));
  // The difference of a block's ends must not overflow.
  const Real most = calls_.scheme.has_tensor_scale ? real_of(from, pin_->setting.anchor)
                                                   : calls_.inputs.most() / (pin_->other ? 2 : 1);
  // The cast's inputs are in its gaps, so none is far below its smallest positive value.
  const Real least_input = value_at(signature().to, 0.25) * std::abs(pin_->scaling.scale / pin_->scaling.tensor);
  for (int exponent = -160; exponent <= 160; ++exponent) {
    const Real scale = std::ldexp(std::abs(pin_->scaling.scale), exponent);
    const Real amax = std::ldexp(top, exponent);
    if (exponent != 0 && amax <= most && amax / 16 >= smallest_normal_of(from) &&
        (exponent > 0 || amax / top * least_input >= calls_.inputs.least()) &&
        scale <= largest_of(calls_.scheme.scale) && scale >= smallest_normal_of(calls_.scheme.scale))
      exponents_.push_back(exponent);
  }
}

template <class Visit>
void PinnedCast::for_each_stripe(std::size_t length, Visit visit) const {
  if (exponents_.empty() || length < 4 * Prober::call_length) return;
  const std::size_t granule = calls_.scheme.granule();
  const std::size_t size =
      std::min<std::size_t>(length / 8 / exponents_.size(), std::max<std::size_t>(granule, 4096)) / granule * granule;
  // A power of two apart, in case a binade has a generator of its own.
  const std::size_t apart = std::bit_floor(length) / 2 / granule * granule;
  for (const std::size_t start :
       {length / 8 * 3 / granule * granule - granule, length / 8 * 3 / granule * granule - granule + apart}) {
    for (std::size_t i = 0; i < exponents_.size(); ++i) visit(start + i * size, size, exponents_[i]);
  }
}

int PinnedCast::exponent_at(std::size_t index, std::size_t length) const {
  int found = 0;
  for_each_stripe(length, [&](std::size_t first, std::size_t size, int exponent) {
    found = index - first < size ? exponent : found;
  });
  return found;
}

Column PinnedCast::run_pinned(const Call& inner, std::size_t blocks) const {
  const auto scale = [&](Column column, const Format& format, int sign) {
    for_each_stripe(inner.size, [&](std::size_t first, std::size_t size, int exponent) {
      const Column stripe = column.from(static_cast<std::ptrdiff_t>(first));
      convert_each(stripe, stripe, size, [&](Code code) {
        const Real value = real_of(format, code);
        if (!std::isfinite(value)) return code;
        const Real scaled = std::ldexp(value, sign * exponent);
        return sign > 0 ? calls_.inputs.code(scaled) : code_toward_zero(format, scaled);
      });
    });
  };
  scale(inner.x(), calls_.signature.from, 1);
  const Call done = calls_.run(inner, thread_of_pass());
  if (calls_.signature.output == Output::value) scale(done.y(), calls_.signature.result_format(), -1);
  // A scale that moves only in a tensor is a fault of that tensor, which its results show.
  if (!exponents_.empty() || inner.tensor.is_set) return done.y();
  if (calls_.scaling(done, 0, pin_->setting) != pin_->scaling || !calls_.has_one_scaling(done, blocks))
    throw ScaleMoved{};
  return done.y();
}

void PinnedCast::run_given(const Call& call) const {
  const Call inner = prepare(call, call.size);
  copy(call.x(), 0, inner.x(), 0, call.size);
  copy(call.words, 0, inner.words, 0, call.size);
  copy(calls_.run(inner, thread_of_pass()).y(), 0, call.y(), 0, call.size);
}

void PinnedCast::run_between_pins(const Call& call) const {
  const std::size_t blocks = (call.size + calls_.block - 2) / (calls_.block - 1);
  const std::size_t length = blocks * calls_.block;
  const Call inner = prepare(call, length);
  spread(call.x(), inner.x(), call.size, length, pin_->x);
  if (call.words.width != 0) spread(call.words, inner.words, call.size, length, 0);
  const Column y = run_pinned(inner, blocks);
  for_each_span(call.size, [&](std::size_t outer, std::size_t within, std::size_t count) {
    copy(y, within, call.y(), outer, count);
  });
}

void PinnedCast::run_in_place(const Call& call) const {
  const bool is_flat = !call.tensor.is_set;
  const std::size_t lead = is_flat ? call.offset % calls_.scheme.granule() : 0;
  const std::size_t size = is_flat ? (lead + call.size + calls_.block - 1) / calls_.block * calls_.block : call.size;
  const Tiling tiling = is_flat ? Tiling({1, calls_.block}, 1, size) : Tiling(calls_.signature.shape.results[0], call);
  // A flat call has its anchor after its blocks.
  Pin pin = *pin_;
  if (is_flat) pin.setting.anchor = 0;
  std::vector<std::size_t> unread;
  for (int turn = 0; turn == 0 || (turn < 3 && !unread.empty()); ++turn) {
    Call inner = prepare(call, size);
    inner.offset -= lead;
    simd::fill(inner.x(), size, pin.x);
    copy(call.x(), 0, inner.x(), lead, call.size);
    if (call.words.width != 0) simd::fill(inner.words, size, 0), copy(call.words, 0, inner.words, lead, call.size);
    pin_tiles(pin, tiling, inner.x(), turn);
    std::vector<std::size_t> displaced;
    with_width(call.x().width, [&]<class T>(T) {
      const auto note = [&, own = call.x().as<T>(), pinned = inner.x().as<T>() + lead](std::size_t i) {
        if (own[i] != pinned[i]) displaced.push_back(i);
      };
      for (std::size_t i = 0; turn == 0 && i < call.size; ++i) note(i);
      std::ranges::for_each(unread, note);
    });
    const Column y = run_pinned(inner, tiling.count());
    if (turn == 0) copy(y, lead, call.y(), 0, call.size);
    for (const std::size_t i : unread) call.y().set(i, y.get(lead + i));
    unread = std::move(displaced);
  }
}

void PinnedCast::run_unscaled(const Call& call) const {
  if (calls_.scheme.is_given()) return run_given(call);
  if (call.tensor.is_set || !makes_room()) return run_in_place(call);
  run_between_pins(call);
}

void PinnedCast::run(const Call& call) {
  session_memory_.progress().halt = calls_.workspace.progress().halt.load();
  if (call.size == 0) return;
  if (!pin_) throw ScaleMoved{};
  if (pin_->is_unit()) return run_unscaled(call);

  const Format& to = signature().to;
  std::vector<Code> x(call.size + 8);
  std::vector<Code> y(call.size);
  Call scaled = call;
  // As far past an aligned address as the inputs are, which is what the quantiser's own arrays follow.
  auto* start = reinterpret_cast<std::byte*>(x.data());
  scaled.operands[0].data =
      start + (reinterpret_cast<std::uintptr_t>(call.x().data) - reinterpret_cast<std::uintptr_t>(start)) % 64;
  scaled.results[0] = {reinterpret_cast<std::byte*>(y.data()), calls_.signature.result_format().bytes()};
  convert_each(call.x(), scaled.x(), call.size, [&](Code code) {
    const Real value = real_of(signature().from, code);
    return std::isfinite(value) ? targets_.input_at(place_of(to, value), pin_->scaling) : code;
  });
  run_unscaled(scaled);
  convert_each(scaled.y(), call.y(), call.size, [&](Code code) {
    const Real place = targets_.read(code, pin_->scaling);
    return std::isfinite(place) ? to.encode(place < 0, static_cast<Rank>(std::abs(place))) : poison;
  });
}

}  // namespace sraudit::quantiser
