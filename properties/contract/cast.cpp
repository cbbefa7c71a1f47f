#include <sraudit/properties/contract/cast.hpp>

#include <algorithm>
#include <map>
#include <sraudit/properties/contract/ranges.hpp>

namespace sraudit {
namespace {

/// The first value in [low, high) at which a monotone test turns false, or high.
template <class Test>
Wide first_failing(Wide low, Wide high, Test holds) {
  if (holds(high - 1)) return high;
  while (low < high) {
    const Wide middle = low + (high - low) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Format unnamed_grid(int fraction_bits, int quantum) { return {.fraction_bits = fraction_bits, .quantum = quantum}; }

}  // namespace

/// How the contract treats one input.
struct Cast::Zone {
  Region region;
  Location at;
  /// The result is zero, or with `straddles` either zero or the smallest normal value.
  bool flushed = false;
  bool straddles = false;

  bool same_treatment(const Zone& other) const {
    return region == other.region && flushed == other.flushed && straddles == other.straddles;
  }
};

Cast::Cast(Signature signature, Contract contract)
    : signature_(std::move(signature)),
      contract_(std::move(contract)),
      signs_zero_(contract_.zero_sign != ZeroSign::positive) {
  const Format& from = signature_.from;
  for (const bool negative : {false, true}) {
    Wide rank = signature_.to.largest_rank(keeps_minus(negative));
    if (signature_.output == Output::value) {
      const Format& written = signature_.result_format();
      rank = std::min(rank, signature_.to.locate(written.dyadic(written.largest_rank(keeps_minus(negative)))).floor);
    }
    largest_.at(negative ? 1 : 0) = static_cast<Rank>(rank);
    if (negative && !from.is_signed()) continue;

    const bool below = keeps_minus(negative) && !signature_.to.is_signed();
    if (from.has_zero && (!negative || from.has_negative_zero())) {
      add_special(negative, below || !signature_.to.has_zero ? Region::below_range : Region::zero,
                  from.encode(negative, 0), 1);
    }
    add_finite(negative);
    if (from.has_infinity)
      add_special(negative, below ? Region::below_range : Region::infinite, from.infinity(negative), 1);
    if (from.nan == Nan::ieee) {
      add_special(negative, Region::nan, from.infinity(negative) + (Code{1} << from.padding),
                  low_mask(from.fraction_bits));
    } else if (from.nan == Nan::all_ones || (from.nan == Nan::negative_zero && negative)) {
      add_special(negative, Region::nan, from.quiet_nan(negative), 1);
    }
  }
  std::map<Rank, std::size_t> positive;
  for (std::size_t i = 0; i < stretches_.size(); ++i) {
    Stretch& stretch = stretches_[i];
    if (from.decode(stretch.first).kind == Class::finite) by_rank_.at(stretch.negative ? 1 : 0).push_back(i);
    if (!stretch.in_range()) continue;
    if (!stretch.negative) {
      positive[stretch.first_rank] = i;
    } else if (const auto twin = positive.find(stretch.first_rank); twin != positive.end()) {
      stretch.mirror = twin->second;
      stretches_[twin->second].mirror = i;
    }
  }
}

Cast::Zone Cast::zone_of(bool negative, Rank rank) const {
  const Format& to = signature_.to;
  const Dyadic x = signature_.from.dyadic(rank);
  const Location at = to.locate(x);
  if (negative && contract_.below_range == BelowRange::wrap) return {Region::below_range, at};
  if ((keeps_minus(negative) && !to.is_signed()) || (at.floor == 0 && !to.has_zero)) return {Region::below_range};
  if (at.floor > largest(negative)) return {Region::overflow};
  if (at.floor == largest(negative) && at.position.remainder != 0)
    return contract_.top_gap == TopGap::overflows ? Zone{Region::overflow} : Zone{Region::just_past, at};

  const Rank normal = to.first_normal_rank();
  const Region region = at.floor == 0 ? Region::near_zero : at.floor < normal ? Region::subnormal : Region::normal;
  const Zone to_zero{region, {}, true};
  if (contract_.flush == Flush::inputs) return rank < signature_.from.first_normal_rank() ? to_zero : Zone{region, at};
  if (contract_.flush == Flush::half) {
    const bool is_below_half = at.floor == 0 && shift_down(at.position.remainder, at.position.dropped - 1) == 0;
    return is_below_half ? to_zero : Zone{region, at};
  }
  if (contract_.flush == Flush::none || region == Region::normal || to.is_fixed()) return {region, at};

  // The grid on which the kernel rounds, and the rank on it of the last point below the smallest normal value.
  Location rounded = at;
  Wide last = normal - 1;
  if (contract_.flush == Flush::unbounded) {
    rounded = unnamed_grid(to.fraction_bits, to.quantum - 1).locate(x);
    last += normal;
  } else if (contract_.flush == Flush::gap) {
    rounded = unnamed_grid(Format::fixed_point, to.quantum + to.fraction_bits).locate(x);
    last = 0;
  }
  if (contract_.flush == Flush::before || rounded.floor != last) return to_zero;
  return {region, {0, rounded.position}, true, true};
}

void Cast::add_finite(bool negative) {
  const Format& from = signature_.from;
  const Wide end = Wide{from.largest_rank(negative)} + 1;
  const RankRange held(from, common_range(contract_.range, contract_.result_range));
  for (Wide low = 1; low < end;) {
    const auto rank = static_cast<Rank>(low);
    const Dyadic x = from.dyadic(rank);
    const auto significant = static_cast<int>(std::bit_width(x.significand));
    const Wide binade_end = std::min(end, low + (Wide{1} << significant) - x.significand);
    const Zone zone = zone_of(negative, rank);
    low = first_failing(low, binade_end,
                        [&](Wide other) { return zone.same_treatment(zone_of(negative, static_cast<Rank>(other))); });
    low = std::min(low, rank < held.least ? held.least : rank <= held.most ? Wide{held.most} + 1 : low);
    // Where a range ends within a gap, that part of the gap is a stretch of its own.
    if (const auto [into_gap, dropped] = zone.at.position; into_gap != 0 && dropped < 64 && zone.at.floor != 0)
      low = std::min(low, Wide{rank} + (std::uint64_t{1} << dropped) - into_gap);

    Stretch stretch{.region = zone.region,
                    .negative = negative,
                    .exponent = x.exponent + significant - 1,
                    .first = from.encode(negative, rank),
                    .step = negative && from.sign == Sign::twos_complement ? ~Code{0} : Code{1} << from.padding,
                    .first_rank = rank,
                    .size = static_cast<std::uint64_t>(low - rank),
                    .significant = significant,
                    .offset = zone.at.position.remainder,
                    .dropped = zone.at.position.dropped,
                    .floor = static_cast<Rank>(zone.at.floor),
                    .flushed = zone.flushed,
                    .wraps = negative && contract_.below_range == BelowRange::wrap,
                    .is_outside = !held.holds(rank)};
    if (zone.straddles) {
      stretch.rank_step = signature_.to.first_normal_rank();
    } else if (stretch.dropped == 0 && stretch.size > 1) {
      stretch.rank_step = static_cast<Rank>(zone_of(negative, rank + 1).at.floor - zone.at.floor);
    }
    stretches_.push_back(stretch);
  }
}

void Cast::add_special(bool negative, Region region, Code first, std::uint64_t size) {
  const RankRange held(signature_.from, common_range(contract_.range, contract_.result_range));
  stretches_.push_back({.region = region,
                        .negative = negative,
                        .first = first,
                        .step = Code{1} << signature_.from.padding,
                        .size = size,
                        .is_outside = !held.holds_code(first)});
}

Probe Cast::probe(std::size_t stretch, std::uint64_t index) const {
  const Stretch& in = stretches_[stretch];
  Probe probe{stretch, index, in.code(index), 0, 0, in.position(index)};
  if (in.has_gaps()) {
    const Rank floor = in.floor + in.gap_of(index) * in.rank_step;
    const auto at_rank = [&](Rank rank) {
      return in.wraps ? result(false, (0 - rank) & low_mask(signature_.to.bits)) : result(in.negative, rank);
    };
    probe.down = at_rank(floor);
    probe.up = probe.at.remainder == 0 ? probe.down : at_rank(floor + in.rank_step);
    return probe;
  }
  probe.up = in.usual ? *in.usual : allowed_result(in);
  probe.down = in.region == Region::just_past ? result(in.negative, largest(in.negative)) : probe.up;
  return probe;
}

Probe Cast::probe_in(std::size_t stretch, Code x) const {
  const Stretch& in = stretches_.at(stretch);
  const std::uint64_t index = in.step == ~Code{0} ? in.first - x : (x - in.first) / in.step;
  return index < in.size ? probe(stretch, index) : Probe{stretch, index};
}

Probe Cast::probe_of(Code x) const {
  const Decoded decoded = signature_.from.decode(x);
  if (decoded.kind == Class::finite) {
    const Code plain = signature_.from.encode(decoded.negative, decoded.rank);
    const std::vector<std::size_t>& ordered = by_rank_.at(signature_.from.decode(plain).negative ? 1 : 0);
    const std::size_t stretch = *std::prev(std::ranges::upper_bound(
        ordered, decoded.rank, {}, [&](std::size_t one) { return stretches_[one].first_rank; }));
    return probe(stretch, decoded.rank - stretches_[stretch].first_rank);
  }
  // The stretches of infinity and NaN follow the finite ones of each sign.
  for (std::size_t stretch = by_rank_[0].back() + 1;; ++stretch) {
    if (!by_rank_[1].empty() && stretch == by_rank_[1].front()) stretch = by_rank_[1].back() + 1;
    if (const Probe found = probe_in(stretch, x); found.index < stretches_[stretch].size) return found;
  }
}

bool Cast::judges(const Stretch& in) const {
  if (in.is_outside) return false;
  if (in.region == Region::subnormal || in.region == Region::near_zero) return !contract_.skips_subnormal;
  return !contract_.skips_overflow || (in.region != Region::just_past && in.region != Region::overflow);
}

bool Cast::allows_any_result(const Stretch& in) const {
  return in.region == Region::nan && !signature_.to.has_nan() && !contract_.nan_gives;
}

Code Cast::gap_step(std::size_t stretch) const {
  const Stretch& in = stretches_[stretch];
  if (in.in_range() && in.dropped == 0) return in.size == 1 ? 0 : probe(stretch, 1).down - probe(stretch, 0).down;
  const Probe inexact = probe(stretch, in.offset == 0 && in.size > 1 ? 1 : 0);
  return inexact.up - inexact.down;
}

std::optional<Wide> Cast::declared_count(const Probe& probe) const {
  const Stretch& in = of(probe);
  const bool is_rounded = in.region == Region::just_past && contract_.top_gap == TopGap::rounded &&
                          contract_.overflow != Overflow::saturate;
  if (!contract_.expect || !(in.in_range() || is_rounded)) return std::nullopt;
  const bool stays = probe.at.remainder == 0 &&
                     (in.dropped == 0 || (probe.down == result(in.negative, largest(in.negative)) &&
                                          contract_.overflow.value_or(Overflow::saturate) == Overflow::saturate));
  return stays ? 0 : contract_.expect->on_magnitudes(in.negative).count(probe.at);
}

std::optional<Probe> Cast::mirror(const Probe& probe) const {
  const auto twin = of(probe).mirror;
  return twin && probe.index < stretches_[*twin].size ? std::optional(this->probe(*twin, probe.index)) : std::nullopt;
}

std::vector<std::size_t> Cast::isolate(const Probe& probe) {
  std::vector<std::size_t> added;
  for (const auto& one : {std::optional(probe), mirror(probe)}) {
    if (!one) continue;
    Stretch alone = of(*one);
    alone.floor += alone.gap_of(one->index) * alone.rank_step;
    alone.first = one->x;
    alone.first_rank += one->index;
    alone.offset = one->at.remainder;
    alone.size = 1;
    alone.mirror.reset();
    added.push_back(stretches_.size());
    stretches_.push_back(alone);
  }
  if (added.size() == 2)
    std::tie(stretches_[added[0]].mirror, stretches_[added[1]].mirror) = std::pair(added[1], added[0]);
  return added;
}

std::string Area::name() const {
  return region == Region::normal ? "source exponent " + std::to_string(exponent) : std::string(name_of(region));
}

std::string_view name_of(Region region) {
  return std::array{"normal",   "subnormal", "next to zero", "zero",           "just past the largest value",
                    "overflow", "infinity",  "NaN",          "below the range"}
      .at(static_cast<std::size_t>(region));
}

}  // namespace sraudit
