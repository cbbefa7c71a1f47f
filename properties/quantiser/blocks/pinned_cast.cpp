#include <sraudit/properties/quantiser/blocks/pinned_cast.hpp>

#include <cmath>
#include <cstring>
#include <sraudit/properties/exhaustive/pass.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit::quantiser {
namespace {

Signature cast_signature(const Calls& calls, const std::optional<Pin>& pin) {
  Signature signature = calls.signature;
  signature.shape = {};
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

/// The scaling of blocks with that largest input, if it is the same whatever else they hold.
std::optional<Scaling> steady_scaling(const Calls& calls, Code x, const Setting& setting) {
  constexpr std::size_t blocks = 64;
  const Format& from = calls.signature.from;
  const Real amax = real_of(from, x);
  const Call call = calls.prepare(blocks * calls.block, setting);
  Random random(x);
  for (std::size_t block = 0; block < blocks; ++block) {
    for (std::size_t i = 0; i < calls.block; ++i) {
      // Most blocks hold one other value, as most calls of a cast's audit do.
      const std::uint64_t share = block % 4 == 3 ? random.below(blocks) : block;
      call.x().set(block * calls.block + i, code_toward_zero(from, amax * static_cast<Real>(share) / blocks));
      if (call.words.width != 0)
        call.words.set(block * calls.block + i, random.next() & low_mask(calls.signature.randomness.bits));
    }
    call.x().set(block * calls.block + (calls.block - 1 + block) % calls.block, x);
  }
  const Call done = calls.run(call);
  for (std::size_t block = 1; block < blocks; ++block) {
    if (calls.scale_codes(done, block) != calls.scale_codes(done, 0)) return std::nullopt;
  }
  const Scaling scaling = calls.scaling(done, 0, setting);
  return std::isnormal(scaling.scale) && std::isnormal(scaling.tensor) ? std::optional(scaling) : std::nullopt;
}

/// The tensor's largest input under which the tensor scale is 1, if it is inversely proportional to that input.
Code find_anchor(const Calls& calls) {
  const Format& from = calls.signature.from;
  const Code usual = code_toward_zero(from, largest_of(calls.signature.to) * 448);
  const std::optional<Scaling> seen = steady_scaling(calls, usual, {usual});
  if (!seen || seen->tensor <= 0) return usual;
  const Code adjusted = code_toward_zero(from, real_of(from, usual) * seen->tensor * (1 + 0x1p-23L));
  const std::optional<Scaling> again = steady_scaling(calls, adjusted, {adjusted});
  return seen->tensor != 1 && again && again->tensor == 1 ? adjusted : usual;
}

}  // namespace

std::optional<Pin> find_pin(const Calls& calls) {
  if (calls.scheme.is_given()) {
    const Setting setting{.scale = code_toward_zero(calls.scheme.scale, 1)};
    return Pin{0, setting, calls.scaling({}, 0, setting)};
  }
  const Format& from = calls.signature.from;
  const Format& to = calls.signature.to;
  const Setting setting{calls.scheme.has_tensor_scale ? find_anchor(calls) : 0};
  const Real largest = largest_of(to);
  const Real top = std::ldexp(Real{1}, std::ilogb(largest));
  // A scale may map amax to the largest value, to half a gap or a gap past it, or to somewhere below.
  const Real gap = largest - value_at(to, static_cast<Real>(to.largest_rank() - 1));
  std::optional<Pin> any;
  for (const Real amax : {largest, largest * (1 + 0x1p-23L), largest * (1 - 0x1p-24L), largest + gap / 2, largest + gap,
                          1.5L * top, 1.375L * top, 1.25L * top, top, 0.75L * top, 0.5L * top, 0.25L * top}) {
    const Code x = code_toward_zero(from, amax);
    const std::optional<Scaling> scaling = steady_scaling(calls, x, setting);
    if (!scaling) continue;
    const Pin pin{x, setting, *scaling};
    if (pin.is_unit()) return pin;
    if (!any) any = pin;
  }
  return any;
}

PinnedCast::PinnedCast(const Calls& calls, const Targets& targets, const std::optional<Pin>& pin,
                       Workspace& session_memory)
    : Kernel(calls.kernel.name(), cast_signature(calls, pin)),
      calls_(calls),
      targets_(targets),
      pin_(pin),
      session_memory_(session_memory) {}

std::set<Area> PinnedCast::areas_outside() const {
  std::set<Area> outside;
  if (calls_.scheme.is_given() || !pin_) return outside;
  const Format& from = signature().from;
  const Real limit = real_of(from, pin_->x) * std::abs(pin_->scaling.tensor / pin_->scaling.scale);
  const Cast cast(signature(), {});
  for (const Stretch& in : cast.stretches()) {
    if (!in.in_range() || std::abs(real_of(from, in.code(in.size - 1))) > limit) outside.insert(Area::of(in));
  }
  return outside;
}

Widening PinnedCast::widening() const {
  const bool is_scaled = pin_ && !pin_->is_unit();
  const std::size_t whole = calls_.scheme.is_given() ? 1 : calls_.scheme.granule();
  const bool has_pins = !calls_.scheme.is_given() && !signature().randomness.has_offset;
  return {.own = has_pins ? whole / calls_.block * (calls_.block - 1) : whole,
          .whole = whole,
          .spare = calls_.scheme.has_tensor_scale ? whole : 0,
          .copies = is_scaled ? 5U : 1U,
          .is_slow = is_scaled || calls_.scheme.second != Second::none};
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
  Call inner = calls_.prepare(size, pin_->setting, thread_of_pass(),
                              reinterpret_cast<std::uintptr_t>(call.x().data) % 64 / call.x().width);
  inner.seed = call.seed;
  inner.offset = call.offset;
  if (call.padding_limit == call.size) inner.padding_limit = inner.size;
  return inner;
}

void PinnedCast::spread_over_binades() {
  const Format& from = calls_.signature.from;
  const Real top = real_of(from, pin_->x);
  const Real most = calls_.scheme.has_tensor_scale ? real_of(from, pin_->setting.anchor) : largest_of(from);
  for (int exponent = -160; exponent <= 160; ++exponent) {
    const Real scale = std::ldexp(std::abs(pin_->scaling.scale), exponent);
    const Real amax = std::ldexp(top, exponent);
    if (exponent != 0 && amax <= most && amax / 16 >= smallest_normal_of(from) &&
        scale <= largest_of(calls_.scheme.scale) && scale >= smallest_normal_of(calls_.scheme.scale))
      exponents_.push_back(exponent);
  }
}

template <class Visit>
void PinnedCast::for_each_stripe(std::size_t length, Visit visit) const {
  if (exponents_.empty() || length < 4 * Prober::call_length) return;
  const std::size_t granule = calls_.scheme.granule();
  const std::size_t size = std::min<std::size_t>(length / 8 / exponents_.size(), 4096) / granule * granule;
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
        return std::isfinite(value) ? code_toward_zero(format, std::ldexp(value, sign * exponent)) : code;
      });
    });
  };
  scale(inner.x(), calls_.signature.from, 1);
  const Call done = calls_.run(inner, thread_of_pass());
  if (calls_.signature.output == Output::value) scale(done.y(), calls_.signature.result_format(), -1);
  if (!exponents_.empty()) return done.y();
  if (calls_.scaling(done, 0, pin_->setting) != pin_->scaling || simd::run_length(done.results[1], blocks) != blocks)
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
  const std::size_t block = calls_.block;
  const std::size_t lead = call.offset % calls_.scheme.granule();
  const std::size_t blocks = (lead + call.size + block - 1) / block;
  const auto run_with_pin_at = [&](std::size_t position) {
    Call inner = prepare(call, blocks * block);
    inner.offset -= lead;
    simd::fill(inner.x(), blocks * block, pin_->x);
    copy(call.x(), 0, inner.x(), lead, call.size);
    for (std::size_t i = position; i < blocks * block; i += block) inner.x().set(i, pin_->x);
    return run_pinned(inner, blocks);
  };
  copy(run_with_pin_at(block - 1), lead, call.y(), 0, call.size);
  const Column y = run_with_pin_at(0);
  for (std::size_t i = block - 1 - lead % block; i < call.size; i += block) call.y().set(i, y.get(lead + i));
}

void PinnedCast::run_unscaled(const Call& call) const {
  if (calls_.scheme.is_given()) return run_given(call);
  if (signature().randomness.has_offset) return run_in_place(call);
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
