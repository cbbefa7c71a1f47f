#include <sraudit/properties/findings/stray_causes.hpp>

#include <fmt/format.h>
#include <ranges>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

std::string flush_cause(Flush flush) {
  if (flush == Flush::inputs) return "flushes subnormal inputs to zero";
  if (flush == Flush::gap) return "has no subnormal results, and rounds between zero and the smallest normal value";
  return fmt::format("flushes to zero {} rounding", flush == Flush::before ? "before" : "after");
}

bool is_flushed_here(const Session& session, const Stretch& in) {
  if (flush_flag(session).empty()) return false;
  return session.seen_flush == Flush::inputs ? in.first_rank < session.signature.from.first_normal_rank()
                                             : in.region != Region::normal;
}

/// Code that aligns a tiny input by shifting it right meets the width of its word, and the count then wraps around.
struct WrappedShift {
  int width = 64;
  /// The largest binade that is hit.
  int exponent = 0;
};

/// The multiple of 32 binades above a stray result's input at which it would be right, or 0.
int wrap_of(const Session& session, const Stray& stray) {
  const Format& from = session.signature.from;
  const Decoded got = session.cast.read(stray.y);
  for (int binades = 32; binades <= 1024 && got.kind == Class::finite && got.rank > 1; binades += 32) {
    Dyadic scaled = from.dyadic(from.decode(stray.probe.x).rank);
    scaled.exponent += binades;
    if (session.cast.of(stray.probe).exponent + binades > session.signature.to.quantum + 64) break;
    const Wide floor = session.signature.to.locate(scaled).floor;
    if (got.rank == floor || got.rank == floor + 1) return binades;
  }
  return 0;
}

/// Empty unless that accounts for every stray result next to zero, in more than one stretch.
std::optional<WrappedShift> wrapped_shift(const Session& session) {
  std::optional<WrappedShift> found;
  int stretches = 0;
  for (const std::size_t stretch : session.scope) {
    const Stretch& in = session.cast[stretch];
    if (in.region != Region::near_zero || !session.ledger[stretch].stray) continue;
    // A result that was then clamped says nothing either way.
    if (session.cast.read(session.ledger[stretch].stray->y).rank == session.cast.largest(in.negative)) continue;
    const int binades = wrap_of(session, *session.ledger[stretch].stray);
    if (binades == 0) return std::nullopt;
    ++stretches;
    found = {binades % 64 != 0 || (found && found->width == 32) ? 32 : 64,
             std::max(in.exponent, found ? found->exponent : in.exponent)};
  }
  return stretches > 1 ? found : std::nullopt;
}

StrayCause cause_in_range(const Session& session, const Stray& stray, const Decoded& got) {
  const Stretch& in = session.cast.of(stray.probe);
  const Format& to = session.signature.to;
  const Decoded down = session.cast.read(stray.probe.down);
  if (got.rank == 0 && down.rank == 0) return {"gives zero the wrong sign"};
  if (is_flushed_here(session, in) && (got.rank == 0 || got.rank == to.first_normal_rank()))
    return {.text = flush_cause(session.seen_flush), .accept = flush_flag(session)};
  if (in.flushed) return {"does not flush to zero as declared"};
  const bool may_wrap =
      in.region == Region::near_zero && (wrap_of(session, stray) != 0 || got.rank == session.cast.largest(in.negative));
  if (const auto wrap = may_wrap ? wrapped_shift(session) : std::nullopt) {
    return {fmt::format("rounds tiny inputs as if they were 2^{0} times larger, as when a shift count wraps modulo {0}",
                        wrap->width),
            "once the alignment shift reaches the width of the word, shift everything out"};
  }
  const Rank fraction = low_mask(to.fraction_bits);
  if (!to.is_fixed() && fraction > 0 && stray.probe.at.remainder != 0 && (down.rank & fraction) == fraction &&
      got.rank == down.rank - fraction)
    return {"loses the carry from the fraction into the exponent"};
  if (got.rank == 0 && (down.rank > 1 || !to.is_fixed())) return {"returns zero"};
  if (got.negative != in.negative) return {"changes the sign"};
  if (stray.probe.at.remainder != 0) return {"gives results that are not neighbors of the input"};
  return {
      "moves representable inputs",
      "add the noise to the dropped fraction alone, where it cannot be rounded, and go up only when the sum reaches 1"};
}

std::string cause_out_of_range(const Contract& contract, Region region, const Decoded& got) {
  if (region == Region::nan) return contract.nan_gives ? "does not treat NaN as declared" : "loses NaN";
  if (region == Region::infinite && contract.infinity_gives) return "does not treat infinity as declared";
  if (region == Region::infinite)
    return got.kind == Class::nan ? "turns infinity into NaN" : "gives infinity a result that is no overflow";
  if (region == Region::below_range) return "does not treat inputs below the range as declared";
  return contract.overflow ? "does not overflow as declared"
                           : "gives inputs past the largest value a result that is no overflow";
}

/// The rank at which the kernel saturates for that sign, if it does so before the largest value.
std::optional<Rank> early_limit(const Session& session, bool negative) {
  std::optional<Rank> limit;
  // Every binade past the range must give the same value, so that a wrap or a scramble is not taken for a limit.
  for (const std::size_t stretch : session.scope | std::views::reverse) {
    const Stretch& in = session.cast[stretch];
    if (in.negative != negative || in.region != Region::overflow) continue;
    const auto& stray = session.ledger[stretch].stray;
    const Decoded got = stray ? session.cast.read(stray->y) : Decoded{Class::invalid};
    const bool is_near = got.rank >= session.cast.largest(negative) / 2 && got.rank < session.cast.largest(negative);
    if (got.kind != Class::finite || got.negative != negative || !is_near || (limit && limit != got.rank))
      return std::nullopt;
    limit = got.rank;
  }
  return limit;
}

/// The flag that names a format which ends where the kernel saturates, if one is known.
std::string narrower_format(const Session& session, bool negative) {
  const Format& to = session.signature.to;
  const auto limit = early_limit(session, negative);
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

bool is_at_early_limit(const Session& session, const Stray& stray) {
  const Stretch& in = session.cast.of(stray.probe);
  const Decoded got = session.cast.read(stray.y);
  return in.region != Region::nan && got.kind == Class::finite && got.negative == in.negative &&
         early_limit(session, in.negative) == got.rank &&
         (!in.in_range() || session.cast.read(stray.probe.down).rank > got.rank);
}

}  // namespace

StrayCause cause_of(const Session& session, const Stray& stray) {
  const Stretch& in = session.cast.of(stray.probe);
  const Format& to = session.signature.to;
  const Decoded got = session.cast.read(stray.y);
  if (got.kind == Class::invalid && in.region != Region::nan)
    return {fmt::format("gives results that are not values of {}", to.name)};
  if (is_at_early_limit(session, stray)) {
    return {.text = fmt::format("saturates at a magnitude of {}, short of the largest", to.magnitude(got.rank).text()),
            .accept = narrower_format(session, in.negative)};
  }
  if (!in.in_range()) return {cause_out_of_range(session.options.contract, in.region, got)};
  if (got.kind != Class::finite)
    return {fmt::format("gives {} for inputs within the range", got.kind == Class::nan ? "NaN" : "infinity")};
  return cause_in_range(session, stray, got);
}

bool is_explained_by_strays(const Session& session, const Measurement& measurement) {
  const Stretch& in = session.cast[measurement.stretch];
  const auto strays_below_normal = [&](std::size_t stretch) {
    return session.cast[stretch].region == Region::subnormal &&
           (session.ledger[stretch].stray || session.ledger[stretch].moved);
  };
  if (const auto wrap = in.region == Region::near_zero ? wrapped_shift(session) : std::nullopt;
      wrap && in.exponent < wrap->exponent)
    return true;
  if (in.region != Region::normal)
    return is_flushed_here(session, in) && std::ranges::any_of(session.scope, strays_below_normal);
  const Rank floor = in.floor + in.gap_of(measurement.index);
  return floor >= session.cast.largest(in.negative) / 2 &&
         floor >= early_limit(session, in.negative).value_or(~Rank{0});
}

}  // namespace sraudit
