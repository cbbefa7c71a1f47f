#include <sraudit/properties/dependence/reuse/striped_call.hpp>

#include <sraudit/properties/calls/guard.hpp>
#include <sraudit/properties/run/simd.hpp>
#include <utility>

namespace sraudit {
namespace {

using Stripe = StripedCall::Stripe;

constexpr std::size_t whole_vectors(std::size_t size) { return size - size % Runner::vector_length; }

}  // namespace

Striper::Striper(Prober& prober, const Levels& levels)
    : prober_(prober),
      plain_(levels.indexed),
      binades_(prober.cases.in_every_binade(position_of(plain_))),
      telling_(telling_inputs(prober, levels)),
      settled_(unlike_inputs(prober)) {
  std::erase_if(binades_, [](const Probe& probe) { return std::abs(position_of(probe) - 0.5) > 0.35; });
  std::ranges::copy(prober.cases.exact_cases(1, prober.random), std::back_inserter(settled_));
}

std::vector<Stripe> Striper::lay_out(const Schedule::Entry& entry, std::size_t size) const {
  std::vector<Stripe> stripes;
  std::size_t end = 0;
  const auto add = [&](Stripe::Kind kind, const Probe& probe, std::size_t count) {
    if (count > 0) stripes.push_back({kind, std::exchange(end, end + count), count, {probe}});
  };
  // In parts, so that one thread's fault does not drown.
  const auto plain_until = [&](std::size_t place) {
    while (end < place)
      add(Stripe::Kind::plain, plain_, std::min(Runner::padded(std::max<std::size_t>(size / 16, 4096)), place - end));
  };
  const auto share_out = [&](Stripe::Kind kind, std::span<const Probe> probes, std::size_t room) {
    const std::size_t each =
        std::max(whole_vectors(room / std::max<std::size_t>(probes.size(), 1)), Runner::vector_length);
    for (const Probe& probe : probes.first(std::min(probes.size(), room / each))) add(kind, probe, each);
  };
  if (entry.is_sized && size >= std::size_t{1} << 14) {
    // Each binade comes twice, a power of two apart, in case it has a generator of its own.
    const bool has_binades = entry.length == prober_.card.covered.longest_call;
    const std::size_t apart =
        whole_vectors(prober_.fitting(std::bit_floor(entry.length) / 2 + prober_.kernel.widening().spare));
    const std::size_t room = has_binades ? std::min(size / 8, 4096 * binades_.size()) : 0;
    // The first quarter stays plain, and the other inputs lie where no share of up to 8 threads begins.
    plain_until(whole_vectors(size / 64 * 17));
    const std::size_t start = end;
    share_out(Stripe::Kind::binade, binades_, room);
    plain_until(start + apart);
    share_out(Stripe::Kind::binade, binades_, room);
    plain_until(whole_vectors(size / 64 * 57));
    share_out(Stripe::Kind::other, telling_, std::min<std::size_t>(size / 16, 1 << 20));
    share_out(Stripe::Kind::other, settled_, std::min<std::size_t>(size / 32, 1 << 19));
  }
  // The last elements are those of a partial tile.
  if (entry.is_sized) plain_until(whole_vectors(size - std::min(size, Runner::vector_length)));
  add(Stripe::Kind::plain, plain_, size - end);
  return stripes;
}

StripedCall Striper::make(const Schedule::Entry& entry) {
  const std::size_t size = prober_.fitting(entry.length);
  if (size > prober_.remaining()) throw OutOfBudget{};
  StripedCall made{entry, lay_out(entry, size), Outcomes(size)};
  Call call = prober_.runner.prepare(size);
  call.seed = entry.seed, call.offset = entry.offset;
  if (entry.is_exact) call.padding_limit = size;
  prober_.fill(call, plain_.x);
  for (const Stripe& stripe : made.stripes) {
    if (stripe.kind != Stripe::Kind::plain) prober_.fill(call, stripe.first, stripe.size, stripe.cell.probe.x);
  }
  run_between_poison(prober_, call);
  // A piece at a time, while it is in the cache.
  const Independence apart{.stride = prober_.independence().stride};
  for (Stripe& stripe : made.stripes) {
    for (std::size_t first = stripe.first, end = first + stripe.size; first < end; first += Prober::call_length) {
      const std::size_t count = std::min(Prober::call_length, end - first);
      tally(prober_.cases, apart, call, first, count, stripe.cell);
      if (stripe.kind != Stripe::Kind::other) made.outcomes.mark(call.y(), first, count, stripe.cell.probe.up);
    }
  }
  return made;
}

StripedCall Striper::make_afresh(Schedule::Entry entry) {
  if (prober_.signature.randomness.has_seed()) entry.seed = prober_.fresh_seed();
  return make(entry);
}

}  // namespace sraudit
