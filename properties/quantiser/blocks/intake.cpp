#include <sraudit/properties/quantiser/blocks/intake.hpp>

#include <cstring>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/adapters/tiles.hpp>

namespace sraudit::quantiser {
namespace {

Signature seen_signature(Signature signature, const Contract& contract) {
  if (signature.shape.lanes > 1) signature.randomness = {Randomness::Kind::seed, 64};
  signature.shape.lanes = 1;
  if (!contract.intermediate) return signature;
  if (signature.output == Output::value && !signature.holder) signature.holder = signature.from;
  signature.from = *contract.intermediate;
  return signature;
}

}  // namespace

Intake::Intake(const Signature& own, const Contract& contract)
    : own_(own),
      seen_(seen_signature(own, contract)),
      scheme_(Scheme::of(seen_)),
      domain_(Domain::of_inputs(own.from, contract)),
      widens_(contract.intermediate.has_value()) {
  for (Code x = 0; widens_ && seen_.from.bytes() <= 2 && x >> 16 == 0; ++x) moves_.push_back(moved(x));
}

Call Intake::shown(Call call) const {
  call.operands[0].width = seen_.from.bytes();
  call.words.width = seen_.randomness.word_bytes();
  return call;
}

Code Intake::widened(Code x) const {
  if (!widens_) return x;
  const Format& wide = own_.from;
  const auto [kind, negative, rank] = seen_.from.decode(x);
  if (kind != Class::finite) return kind == Class::infinite ? wide.infinity(negative) : wide.quiet_nan(negative);
  return wide.encode(negative, static_cast<Rank>(wide.locate(seen_.from.dyadic(rank)).floor));
}

Code Intake::moved(Code x) const {
  const auto [kind, negative, rank] = seen_.from.decode(x);
  if (kind != Class::finite || rank == 0) return widened(x);
  // It goes by the input alone, so that a wrong result comes again.
  const bool outward = mix(x) % 2 == 0;
  const Dyadic below = seen_.from.dyadic(outward ? rank : rank - 1);
  const Location middle = own_.from.locate({2 * below.significand + 1, below.exponent - 1});
  if (middle.position.remainder != 0 || middle.floor > own_.from.largest_rank()) return widened(x);
  const Code code = own_.from.encode(negative, static_cast<Rank>(outward ? middle.floor - 1 : middle.floor + 1));
  return !domain_.is_declared() || domain_.holds(real_of(own_.from, code)) ? code : widened(x);
}

void Intake::widen(Column narrow, const Call& call) const {
  with_width(narrow.width, [&]<class T>(T) {
    const T* x = narrow.as<T>();
    for (std::size_t i = 0; i < call.size; ++i) call.x().set(i, moves_.empty() ? moved(x[i]) : moves_[x[i]]);
    if (scheme_.is_given()) return;

    const Code sign = seen_.from.encode(true, 1) ^ seen_.from.encode(false, 1);
    const auto order = [&](Code code) {
      const auto magnitude = static_cast<std::int64_t>(code & ~sign);
      return (code & sign) != 0 ? -magnitude : magnitude;
    };
    const Tiling tiling(seen_.shape.results.front(), call);
    for (std::size_t number = 0; number < tiling.count(); ++number) {
      const Tiling::Tile tile = tiling[number];
      std::int64_t low = order(x[tile.first]);
      std::int64_t high = low;
      for (std::size_t i = 0; i < tile.size(); ++i)
        low = std::min(low, order(x[tile.place(i)])), high = std::max(high, order(x[tile.place(i)]));
      if (!scheme_.has_zero_point) high = std::max(high, -low), low = -high;
      for (std::size_t i = 0; i < tile.size(); ++i) {
        const std::size_t place = tile.place(i);
        if (order(x[place]) == low || order(x[place]) == high) call.x().set(place, widened(x[place]));
      }
    }
  });
}

void Intake::run(Runner& runner, const Call& shown) const {
  Call call = shown;
  call.operands[0].width = own_.from.bytes();
  call.words.width = own_.randomness.word_bytes();
  if (own_.shape.lanes > 1) {
    const std::uint64_t key = mix(mix(call.seed) + 1);
    for (std::size_t i = 0; i < own_.shape.word_count(call.size); ++i)
      call.words.set(i, mix(key + i) & low_mask(own_.randomness.bits));
  }
  if (!widens_) return runner.run(call);

  // The wide inputs take the room of the narrow ones, and of what follows those.
  const std::span room(call.x().data, call.size * call.x().width);
  thread_local std::vector<std::byte> before;
  thread_local std::vector<std::byte> given;
  before.assign(room.begin(), room.end());
  widen({before.data(), shown.x().width}, call);
  given.assign(room.begin(), room.end());
  runner.run(call);
  const bool is_changed = !room.empty() && std::memcmp(given.data(), room.data(), room.size()) != 0;
  std::ranges::copy(before, room.begin());
  if (is_changed) shown.x().set(0, ~shown.x().get(0));
}

}  // namespace sraudit::quantiser
