#include <sraudit/properties/dependence/reuse/pairings.hpp>

#include <fmt/format.h>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {
namespace {

/// The prober's elements among that many of the kernel's own.
std::size_t own_of(const Prober& prober, std::size_t elements) {
  return prober.hidden_after == 0 ? elements : elements - elements / (prober.hidden_after + 1);
}

/// A known period joins some places by right.
bool is_apart(const Prober& prober, std::size_t distance) {
  const std::uint64_t period = prober.known_period;
  const std::size_t near = prober.independence().stride + (prober.hidden_after == 0 ? 0 : 1);
  return distance >= prober.independence().stride &&
         (period == 0 || (prober.true_distance(distance) + near - 1) % period > 2 * (near - 1) ||
          distance < period / 2);
}

/// Of `count` pairs that lie `step` apart, those within one known period. Further ones may be the same draws again.
std::size_t distinct_pairs(const Prober& prober, std::size_t count, std::size_t step) {
  if (prober.known_period == 0) return count;
  return std::min<std::size_t>(count, own_of(prober, prober.known_period) / step);
}

}  // namespace

stats::PairCounts Pairing::table(const StripedCall& call) const {
  stats::PairCounts counts{};
  std::array<const StripedCall::Stripe*, 2> stripes{&call.stripes.front(), &call.stripes.front()};
  const auto is_plain = [&](const StripedCall::Stripe*& stripe, std::size_t place) {
    if (place - stripe->first >= stripe->size) stripe = &call.stripe_at(place);
    return stripe->kind == StripedCall::Stripe::Kind::plain;
  };
  for (std::size_t k = 0, one = first, two = other; k < count; ++k, one += step, two += other_step) {
    if (is_plain(stripes[0], one) && is_plain(stripes[1], two)) counts.add(call.outcomes[one], call.outcomes[two]);
  }
  return counts;
}

std::vector<Pairing> wide_pairings(const Prober& prober, const StripedCall& call) {
  const std::size_t size = call.outcomes.size();
  const std::size_t stride = prober.independence().stride;
  const auto text = [&](std::size_t place) { return count_text(prober.true_distance(place)); };
  std::vector<Pairing> pairings;
  // Pairs lie that far apart, beyond any dependence that is known.
  const auto add = [&](std::string name, std::size_t first, std::size_t other, std::size_t room, std::size_t step,
                       int way = 1) {
    pairings.push_back({std::move(name), first, other,
                        distinct_pairs(prober, std::min<std::size_t>(room / step, 512), step), step,
                        way * static_cast<std::ptrdiff_t>(step)});
  };
  for (const StripedCall::Stripe& stripe : call.stripes) {
    if (stripe.kind != StripedCall::Stripe::Kind::plain || stripe.size < 2048) continue;
    for (std::size_t lag = stride; lag <= 64 * stride && is_apart(prober, lag); lag *= 2) {
      // An odd step meets every place in a vector.
      const std::size_t step = lag + stride + (lag + stride + 1) % 2;
      const std::size_t room = std::min(stripe.size - std::min(stripe.size, lag), 512 * step);
      const std::size_t first = stripe.first + stripe.size - std::min(stripe.size, room + lag);
      add(fmt::format("elements i and i + {}, from {} on,", text(lag), text(first)), first, first + lag, room, step);
    }
  }
  for (std::size_t far = 1 << 17; far < call.entry.length; far *= 2) {
    const std::size_t distance = own_of(prober, far);
    if (is_apart(prober, distance))
      add(fmt::format("elements i and i + {}", count_text(far)), 0, distance, std::min(distance, size - distance),
          stride);
  }
  if (size >= 4096 && prober.known_period == 0)
    add("the last elements and the first, in reverse,", 0, size - 1, size / 4, stride, -1);
  return pairings;
}

std::vector<Pairing> seam_pairings(const Prober& prober, const StripedCall& call) {
  std::vector<Pairing> pairings;
  const std::size_t stride = prober.independence().stride;
  for (std::size_t tile = 4096; 48 * tile <= call.entry.length; tile *= 4) {
    const std::size_t own = own_of(prober, tile);
    const std::size_t count = distinct_pairs(prober, std::min<std::size_t>(call.entry.length / tile - 1, 256), own);
    for (std::size_t back = stride; back < std::min(stride + 64, own / 2) && is_apart(prober, back); ++back) {
      pairings.push_back({fmt::format("the first element of each tile of {} or more, and the one {} before,",
                                      count_text(tile), prober.true_distance(back)),
                          own, own - back, count, own, static_cast<std::ptrdiff_t>(own)});
    }
  }
  return pairings;
}

std::vector<Pairing> tail_pairings(const Prober& prober, const StripedCall& call) {
  std::vector<Pairing> pairings;
  const std::size_t size = call.outcomes.size();
  const std::size_t stride = prober.independence().stride;
  const auto step = static_cast<std::ptrdiff_t>(stride);
  for (std::size_t tile = 8192; tile >= 4; tile /= 2) {
    const bool has_tail = call.entry.length > 2 * tile && tile > prober.hidden_after + 1;
    const std::size_t tail = has_tail ? own_of(prober, call.entry.length % tile) : 0;
    const std::size_t first = size - tail;
    const std::string name = fmt::format("the last {} elements", prober.true_length(tail));
    const auto count = [&](std::size_t distance, std::size_t pairs) {
      return is_apart(prober, distance) ? std::min<std::size_t>(pairs, 256) : 0;
    };
    pairings.push_back({name + " and the first", first, 0, count(first, tail / stride), stride, step});
    pairings.push_back({name + fmt::format(" and those {} before", count_text(tile)), first,
                        first - own_of(prober, tile), count(own_of(prober, tile), tail / stride), stride, step});
    pairings.push_back({name, first, first + stride, count(stride, tail / stride / 2), 2 * stride, 2 * step});
  }
  return pairings;
}

}  // namespace sraudit
