#include <sraudit/properties/pinned_cast.hpp>

#include <cmath>
#include <cstring>
#include <sraudit/properties/pass.hpp>
#include <sraudit/properties/simd.hpp>

namespace sraudit::quantiser {
namespace {

Signature cast_signature(const Calls& calls, const std::optional<Pin>& pin) {
  Signature signature = calls.signature;
  signature.shape = {};
  signature.randomness.has_offset = false;
  // The most negative code of a block's elements is larger than any pin.
  if (!calls.scheme.is_given() && signature.to.sign == Sign::twos_complement) signature.to.symmetric = true;
  if (pin && !pin->is_unit()) signature.output = Output::code, signature.holder.reset();
  return signature;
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

std::size_t PinnedCast::pin_position(std::size_t block) const {
  return signature().randomness.has_words() ? calls_.block - 1 - block % calls_.block : calls_.block - 1;
}

void PinnedCast::spread(Column from, Column to, std::size_t size, Code pin) const {
  const std::size_t payload = calls_.block - 1;
  with_width(to.width, [&]<class T>(T) {
    const T* source = from.as<T>();
    T* target = to.as<T>();
    for (std::size_t block = 0, left = size; left > 0; ++block, source += payload, target += calls_.block) {
      const std::size_t count = std::min(left, payload);
      const std::size_t before = std::min(pin_position(block), count);
      std::copy_n(source, before, target);
      std::copy_n(source + before, count - before, target + before + 1);
      target[before] = static_cast<T>(pin);
      std::fill(target + count + 1, target + calls_.block, static_cast<T>(pin));
      left -= count;
    }
  });
}

void PinnedCast::gather(Column from, Column to, std::size_t size) const {
  const std::size_t payload = calls_.block - 1;
  with_width(to.width, [&]<class T>(T) {
    const T* source = from.as<T>();
    T* target = to.as<T>();
    for (std::size_t block = 0, left = size; left > 0; ++block, source += calls_.block, target += payload) {
      const std::size_t count = std::min(left, payload);
      const std::size_t before = std::min(pin_position(block), count);
      std::copy_n(source, before, target);
      std::copy_n(source + before + 1, count - before, target + before);
      left -= count;
    }
  });
}

void PinnedCast::run(const Call& call) {
  session_memory_.progress().halt = calls_.workspace.progress().halt.load();
  if (call.size == 0) return;
  if (!pin_) throw ScaleMoved{};
  const bool is_given = calls_.scheme.is_given();
  const std::size_t blocks = (call.size + calls_.block - 2) / (calls_.block - 1);
  const int thread = thread_of_pass();
  const std::size_t shift = reinterpret_cast<std::uintptr_t>(call.x().data) % 64 / call.x().width;
  Call inner = calls_.prepare(is_given ? call.size : blocks * calls_.block, pin_->setting, thread, shift);
  inner.seed = call.seed;

  const Format& to = signature().to;
  std::vector<Code> spare(pin_->is_unit() ? 0 : call.size);
  const auto in_spare = [&](int width) { return Column{reinterpret_cast<std::byte*>(spare.data()), width}; };
  const Column x = pin_->is_unit() ? call.x() : in_spare(call.x().width);
  if (!pin_->is_unit()) {
    convert_each(call.x(), x, call.size, [&](Code code) {
      const Real value = real_of(signature().from, code);
      return std::isfinite(value) ? targets_.input_at(place_of(to, value), pin_->scaling) : code;
    });
  }
  const auto load = [&](Column from, Column into, Code pin) {
    if (is_given) std::memcpy(into.data, from.data, call.size * from.width);
    if (!is_given && from.width != 0) spread(from, into, call.size, pin);
  };
  load(x, inner.x(), pin_->x);
  load(call.words, inner.words, 0);

  const Call done = calls_.run(inner, thread);
  const Column y = pin_->is_unit() ? call.y() : in_spare(done.y().width);
  if (is_given) {
    std::memcpy(y.data, done.y().data, call.size * y.width);
  } else if (calls_.scaling(done, 0, pin_->setting) == pin_->scaling &&
             simd::run_length(done.results[1], blocks) == blocks) {
    gather(done.y(), y, call.size);
  } else {
    throw ScaleMoved{};
  }
  if (pin_->is_unit()) return;
  convert_each(y, call.y(), call.size, [&](Code code) {
    const Real place = targets_.read(code, pin_->scaling);
    return std::isfinite(place) ? to.encode(place < 0, static_cast<Rank>(std::abs(place))) : Session::poison;
  });
}

}  // namespace sraudit::quantiser
