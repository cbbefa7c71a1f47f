#include <sraudit/properties/checks/stray_causes.hpp>

#include <fmt/format.h>
#include <ranges>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/checks/explanation.hpp>

namespace sraudit {
namespace {

std::string flush_cause(Flush flush) {
  if (flush == Flush::inputs) return "flushes subnormal inputs to zero";
  if (flush == Flush::gap) return "has no subnormal results, and rounds between zero and the smallest normal value";
  return fmt::format("flushes to zero {} rounding", flush == Flush::before ? "before" : "after");
}

bool is_flushed_here(const CastCases& cases, const Stretch& in) {
  if (flush_flag(cases).empty()) return false;
  return cases.seen_flush == Flush::inputs ? in.first_rank < cases.signature.from.first_normal_rank()
                                           : in.region != Region::normal;
}

/// Code that aligns a tiny input by shifting it right meets the width of its word, and the count then wraps around.
struct WrappedShift {
  int width = 64;
  /// The largest binade that is hit.
  int exponent = 0;
};

/// The multiple of 32 binades above a stray result's input at which it would be right, or 0.
int wrap_of(const CastCases& cases, const Stray& stray) {
  const Format& from = cases.signature.from;
  const Decoded got = cases.cast.read(stray.y);
  for (int binades = 32; binades <= 1024 && got.kind == Class::finite && got.rank > 1; binades += 32) {
    Dyadic scaled = from.dyadic(from.decode(stray.probe.x).rank);
    scaled.exponent += binades;
    if (cases.cast.of(stray.probe).exponent + binades > cases.signature.to.quantum + 64) break;
    const Wide floor = cases.signature.to.locate(scaled).floor;
    if (got.rank == floor || got.rank == floor + 1) return binades;
  }
  return 0;
}

/// Empty unless that accounts for every stray result next to zero, in more than one stretch.
std::optional<WrappedShift> wrapped_shift(const CastCases& cases) {
  std::optional<WrappedShift> found;
  int stretches = 0;
  for (const std::size_t stretch : cases.scope) {
    const Stretch& in = cases.cast[stretch];
    if (in.region != Region::near_zero || !cases.ledger[stretch].stray) continue;
    // A result that was then clamped says nothing either way.
    if (cases.cast.read(cases.ledger[stretch].stray->y).rank == cases.cast.largest(in.negative)) continue;
    const int binades = wrap_of(cases, *cases.ledger[stretch].stray);
    if (binades == 0) return std::nullopt;
    ++stretches;
    found = {binades % 64 != 0 || (found && found->width == 32) ? 32 : 64,
             std::max(in.exponent, found ? found->exponent : in.exponent)};
  }
  return stretches > 1 ? found : std::nullopt;
}

bool zeroes_normal_values(const CastCases& cases) {
  return std::ranges::any_of(cases.scope, [&](std::size_t stretch) {
    const auto& stray = cases.ledger[stretch].stray;
    return stray && cases.cast[stretch].region == Region::normal && cases.cast.read(stray->y).rank == 0;
  });
}

StrayCause cause_in_range(const CastCases& cases, const Stray& stray, const Decoded& got) {
  const Stretch& in = cases.cast.of(stray.probe);
  const Format& to = cases.signature.to;
  const Decoded down = cases.cast.read(stray.probe.down);
  if (got.rank == 0 && down.rank == 0) return {"zero-sign", "gives zero the wrong sign"};
  if (is_flushed_here(cases, in) && (got.rank == 0 || got.rank == to.first_normal_rank()))
    return {.id = cases.seen_flush == Flush::inputs ? Cause("flushes-inputs") : Cause("flushes-results"),
            .text = flush_cause(cases.seen_flush),
            .accept = flush_flag(cases)};
  if (in.flushed) return {"no-flush", "does not flush to zero as declared"};
  const bool may_wrap =
      in.region == Region::near_zero && (wrap_of(cases, stray) != 0 || got.rank == cases.cast.largest(in.negative));
  if (const auto wrap = may_wrap ? wrapped_shift(cases) : std::nullopt) {
    return {"shift-wraps",
            fmt::format("rounds tiny inputs as if they were 2^{0} times larger, as when a shift count wraps modulo {0}",
                        wrap->width),
            "once the alignment shift reaches the width of the word, shift everything out"};
  }
  const Rank fraction = low_mask(to.fraction_bits);
  if (!to.is_fixed() && fraction > 0 && stray.probe.at.remainder != 0 && (down.rank & fraction) == fraction &&
      got.rank == down.rank - fraction && (got.rank > 0 || !zeroes_normal_values(cases)))
    return {"lost-carry", "loses the carry from the fraction into the exponent"};
  if (got.rank == 0 && (down.rank > 1 || !to.is_fixed())) return {"returns-zero", "returns zero"};
  if (got.negative != in.negative) return {"wrong-sign", "changes the sign"};
  if (stray.probe.at.remainder != 0) return {"wrong-result", "gives results that are not neighbors of the input"};
  return {
      "moves-representable", "moves representable inputs",
      "add the noise to the dropped fraction alone, where it cannot be rounded, and go up only when the sum reaches 1"};
}

StrayCause cause_out_of_range(const Contract& contract, Region region, const Decoded& got) {
  if (region == Region::nan) return {"nan-result", contract.nan_gives ? "does not treat NaN as declared" : "loses NaN"};
  if (region == Region::infinite) {
    return {"infinity-result", contract.infinity_gives  ? "does not treat infinity as declared"
                               : got.kind == Class::nan ? "turns infinity into NaN"
                                                        : "gives infinity a result that is no overflow"};
  }
  if (region == Region::below_range) return {"below-range", "does not treat inputs below the range as declared"};
  return {"wrong-overflow", contract.overflow ? "does not overflow as declared"
                                              : "gives inputs past the largest value a result that is no overflow"};
}

/// The rank at which the kernel saturates for that sign, if it does so before the largest value.
std::optional<Rank> early_limit(const CastCases& cases, bool negative) {
  std::optional<Rank> limit;
  // Every binade past the range must give the same value, so that a wrap or a scramble is not taken for a limit.
  for (const std::size_t stretch : cases.scope | std::views::reverse) {
    const Stretch& in = cases.cast[stretch];
    if (in.negative != negative || in.region != Region::overflow) continue;
    const auto& stray = cases.ledger[stretch].stray;
    const Decoded got = stray ? cases.cast.read(stray->y) : Decoded{Class::invalid};
    const bool is_near = got.rank >= cases.cast.largest(negative) / 2 && got.rank < cases.cast.largest(negative);
    if (got.kind != Class::finite || got.negative != negative || !is_near || (limit && limit != got.rank))
      return std::nullopt;
    limit = got.rank;
  }
  return limit;
}

/// The flag that names a format which ends where the kernel saturates, if one is known.
std::string narrower_format(const CastCases& cases, bool negative) {
  const Format& to = cases.signature.to;
  const auto limit = early_limit(cases, negative);
  if (to.sign == Sign::twos_complement && limit == to.largest_rank()) {
    return fmt::format("--to fixed:bits={},frac={},signed=symmetric", to.bits, -to.quantum);
  }
  for (const auto& [format, aliases] : named_formats()) {
    const bool same_grid =
        format.bits == to.bits && format.fraction_bits == to.fraction_bits && format.quantum == to.quantum;
    if (same_grid && limit == format.largest_rank(negative)) return "--to " + format.name;
  }
  return {};
}

bool is_at_early_limit(const CastCases& cases, const Stray& stray) {
  const Stretch& in = cases.cast.of(stray.probe);
  const Decoded got = cases.cast.read(stray.y);
  return in.region != Region::nan && got.kind == Class::finite && got.negative == in.negative &&
         early_limit(cases, in.negative) == got.rank &&
         (!in.in_range() || cases.cast.read(stray.probe.down).rank > got.rank);
}

}  // namespace

StrayCause cause_of(const CastCases& cases, const Stray& stray) {
  const Stretch& in = cases.cast.of(stray.probe);
  const Format& to = cases.signature.to;
  const Decoded got = cases.cast.read(stray.y);
  if (got.kind == Class::invalid && in.region != Region::nan)
    return {"invalid-code", fmt::format("gives results that are not values of {}", to.name)};
  if (is_at_early_limit(cases, stray)) {
    return {.id = "early-saturation",
            .text = fmt::format("saturates at a magnitude of {}, short of the largest", to.magnitude(got.rank).text()),
            .accept = narrower_format(cases, in.negative)};
  }
  if (!in.in_range()) return cause_out_of_range(cases.options.contract, in.region, got);
  if (got.kind == Class::nan) return {"nan-in-range", "gives NaN for inputs within the range"};
  if (got.kind != Class::finite) return {"infinity-in-range", "gives infinity for inputs within the range"};
  return cause_in_range(cases, stray, got);
}

bool is_explained_by_strays(const CastCases& cases, const Measurement& measurement) {
  const Stretch& in = cases.cast[measurement.stretch];
  const auto strays_below_normal = [&](std::size_t stretch) {
    return cases.cast[stretch].region == Region::subnormal &&
           (cases.ledger[stretch].stray || cases.ledger[stretch].moved);
  };
  if (const auto wrap = in.region == Region::near_zero ? wrapped_shift(cases) : std::nullopt;
      wrap && in.exponent < wrap->exponent)
    return true;
  if (in.region != Region::normal)
    return is_flushed_here(cases, in) && std::ranges::any_of(cases.scope, strays_below_normal);
  const Rank floor = in.floor + in.gap_of(measurement.index);
  return floor >= cases.cast.largest(in.negative) / 2 && floor >= early_limit(cases, in.negative).value_or(~Rank{0});
}

}  // namespace sraudit
