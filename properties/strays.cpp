#include <sraudit/properties/strays.hpp>

#include <fmt/ranges.h>
#include <rapidcheck/Shrinkable.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/shrinkable/Create.h>
#include <rapidcheck/shrinkable/Operations.h>
#include <numeric>
#include <ranges>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

constexpr std::string_view moves_exact = "moves representable inputs";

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

std::string cause_in_range(const Session& session, const Stray& stray, const Decoded& got) {
  const Stretch& in = session.cast.of(stray.probe);
  const Format& to = session.signature.to;
  const Decoded down = session.cast.read(stray.probe.down);
  if (got.rank == 0 && down.rank == 0) return "gives zero the wrong sign";
  if (is_flushed_here(session, in) && (got.rank == 0 || got.rank == to.first_normal_rank()))
    return flush_cause(session.seen_flush);
  if (in.flushed) return "does not flush to zero as declared";
  if (const auto wrap = in.region == Region::near_zero &&
                                (wrap_of(session, stray) != 0 || got.rank == session.cast.largest(in.negative))
                            ? wrapped_shift(session)
                            : std::nullopt)
    return fmt::format("rounds tiny inputs as if they were 2^{0} times larger, as when a shift count wraps modulo {0}",
                       wrap->width);
  const Rank fraction = low_mask(to.fraction_bits);
  if (!to.is_fixed() && fraction > 0 && stray.probe.at.remainder != 0 && (down.rank & fraction) == fraction &&
      got.rank == down.rank - fraction)
    return "loses the carry from the fraction into the exponent";

  if (got.rank == 0 && (down.rank > 1 || !to.is_fixed())) return "returns zero";
  if (got.negative != in.negative) return "changes the sign";
  if (stray.probe.at.remainder == 0) return std::string(moves_exact);
  return "gives results that are not neighbors of the input";
}

bool is_at_early_limit(const Session& session, const Stray& stray) {
  const Stretch& in = session.cast.of(stray.probe);
  const Decoded got = session.cast.read(stray.y);
  return in.region != Region::nan && got.kind == Class::finite && got.negative == in.negative &&
         early_limit(session, in.negative) == got.rank &&
         (!in.in_range() || session.cast.read(stray.probe.down).rank > got.rank);
}

std::string cause_of(const Session& session, const Stray& stray) {
  const Stretch& in = session.cast.of(stray.probe);
  const Decoded got = session.cast.read(stray.y);
  if (got.kind == Class::invalid && in.region != Region::nan)
    return fmt::format("gives results that are not values of {}", session.signature.to.name);
  if (is_at_early_limit(session, stray))
    return fmt::format("saturates at a magnitude of {}, short of the largest",
                       session.signature.to.magnitude(got.rank).text());
  const Contract& contract = session.options.contract;
  if (in.region == Region::nan) return contract.nan_gives ? "does not treat NaN as declared" : "loses NaN";
  if (in.region == Region::infinite && contract.infinity_gives) return "does not treat infinity as declared";
  if (in.region == Region::infinite)
    return got.kind == Class::nan ? "turns infinity into NaN" : "gives infinity a result that is no overflow";
  if (in.region == Region::below_range) return "does not treat inputs below the range as declared";
  if (!in.in_range())
    return session.options.contract.overflow ? "does not overflow as declared"
                                             : "gives inputs past the largest value a result that is no overflow";
  if (got.kind != Class::finite)
    return fmt::format("gives {} for inputs within the range", got.kind == Class::nan ? "NaN" : "infinity");
  return cause_in_range(session, stray, got);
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

/// An input's index in its stretch, and a word.
using Case = std::pair<std::uint64_t, std::uint64_t>;

/// The same case with fewer bits set, the boldest steps first.
rc::Seq<Case> simpler_cases(const Case& from) {
  std::vector<Case> cases;
  for (int width = 64; width > 0; width /= 4) {
    for (int low = 0; low < 64; low += width) {
      const std::uint64_t cleared = low_mask(width) << low;
      if ((from.first & cleared) != 0) cases.emplace_back(from.first & ~cleared, from.second);
      if ((from.second & cleared) != 0) cases.emplace_back(from.first, from.second & ~cleared);
    }
  }
  return rc::seq::fromContainer(std::move(cases));
}

}  // namespace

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

CheckId check_of_stray(const Stretch& in, Position at) {
  if (in.region == Region::nan || in.region == Region::infinite) return CheckId::specials;
  if (!in.in_range()) return CheckId::overflow;
  return at.remainder == 0 && !in.flushed ? CheckId::exact_values : CheckId::neighbors;
}

std::vector<StrayGroup> stray_groups(const Session& session, CheckId id) {
  std::vector<StrayGroup> groups;
  for (const std::size_t stretch : session.scope) {
    for (const auto& stray : {session.ledger[stretch].stray, session.ledger[stretch].moved}) {
      if (!stray || check_of_stray(session.cast[stretch], stray->probe.at) != id) continue;
      const std::string cause = cause_of(session, *stray);
      auto group = std::ranges::find(groups, cause, &StrayGroup::cause);
      if (group == groups.end()) group = groups.insert(group, {cause, *stray});
      const Probe& kept = group->simplest.probe;
      if (is_simpler(session.cast, stretch, stray->probe.index, kept.stretch, kept.index)) group->simplest = *stray;
      group->stretches.push_back(stretch);
    }
  }
  return groups;
}

Finding stray_finding(const Session& session, const StrayGroup& group, const std::string& should_give) {
  const auto& [probe, source, y] = group.simplest;
  const bool unwritten = y == (Session::poison & low_mask(8 * session.signature.result_format().bytes()));
  Finding finding{.message = "the kernel " + group.cause,
                  .witness = witness_of(session, probe, source),
                  .expected = fmt::format("{} should give {}", name_input(session, probe), should_give),
                  .observed = fmt::format("{} it gives {}{}", name_source(session, source), name_result(session, y),
                                          unwritten ? ", or writes nothing" : ""),
                  .accept = group.cause == flush_cause(session.seen_flush) ? flush_flag(session) : "",
                  .replay = replay_of(session, probe, source)};
  if (const auto rate = session.stray_rates.find(probe.x); rate != session.stray_rates.end())
    finding.observed += "; " + rate->second;
  if (group.cause == moves_exact)
    finding.fix =
        "add the noise to the dropped fraction alone, where it cannot be rounded, and go up only when the sum reaches "
        "1";
  if (is_at_early_limit(session, group.simplest))
    finding.accept = narrower_format(session, session.cast.of(probe).negative);
  if (session.cast.of(probe).region == Region::near_zero && wrapped_shift(session))
    finding.fix = "once the alignment shift reaches the width of the word, shift everything out";
  set_extent(session, check_of_stray(session.cast.of(probe), probe.at), group.stretches, finding);
  return finding;
}

Check judge_strays(const Session& session, CheckId id, const std::function<Finding(const StrayGroup&)>& finding_of,
                   std::string summary) {
  std::map<std::string, CheckId> named;
  for (const CheckId earlier : stray_checks) {
    if (earlier == id) break;
    for (const StrayGroup& group : stray_groups(session, earlier)) named.emplace(group.cause, earlier);
  }
  std::vector<Finding> findings;
  const std::vector<StrayGroup> groups = stray_groups(session, id);
  if (!groups.empty()) summary.clear();
  for (const StrayGroup& group : groups) {
    if (named.contains(group.cause)) {
      summary = fmt::format("follows from {}", all_checks()[static_cast<std::size_t>(named.at(group.cause))].id);
    } else {
      findings.push_back(finding_of(group));
    }
  }
  return conclude(session, id, std::move(findings), std::move(summary), !groups.empty());
}

void shrink_strays(Session& session) {
  if (!session.signature.randomness.has_words() || session.options.word) return;
  for (const CheckId id : stray_checks) {
    for (const StrayGroup& group : stray_groups(session, id)) {
      const std::size_t stretch = group.simplest.probe.stretch;
      const auto still_fails = [&](const Case& tried) {
        const Probe probe = session.cast.probe(stretch, tried.first);
        const Stray result{probe, {tried.second}, session.evaluate({&probe.x, 1}, {&tried.second, 1}).front()};
        const bool same = session.cast.judge(probe, result.y) == Outcome::stray &&
                          check_of_stray(session.cast[stretch], probe.at) == id &&
                          cause_of(session, result) == group.cause;
        if (same) session.ledger.see(probe, result.source, result.y);
        return same;
      };
      rc::shrinkable::findLocalMin(
          rc::shrinkable::shrinkRecur(Case{group.simplest.probe.index, group.simplest.source.word}, &simpler_cases),
          still_fails);
    }
  }
}

void measure_stray_rates(Session& session) {
  constexpr int most_bits = 16;
  const Randomness& randomness = session.signature.randomness;
  const bool every_word = randomness.has_words() && randomness.bits <= most_bits;
  std::vector<std::uint64_t> words(every_word ? std::size_t{1} << randomness.bits : 0);
  std::iota(words.begin(), words.end(), 0);
  const std::size_t size = every_word ? words.size() : session.scaled(std::size_t{1} << 20, 1 << most_bits);
  for (const CheckId id : stray_checks) {
    for (const StrayGroup& group : stray_groups(session, id)) {
      if (session.options.word || session.remaining() / 8 < size) return;
      const Probe& probe = group.simplest.probe;
      const auto strays = std::ranges::count(session.evaluate(std::vector<Code>(size, probe.x), words), Outcome::stray,
                                             [&](Code y) { return session.cast.judge(probe, y); });
      session.stray_rates[probe.x] =
          strays == 0 ? fmt::format("that is rare, and did not come again in {} draws", count_text(size))
                      : fmt::format("it is wrong {} {} of {} {}", every_word ? "for" : "in", count_text(strays),
                                    count_text(size), every_word ? "words" : "further draws");
    }
  }
}

std::string results_seen(const Session& session, std::initializer_list<Region> regions) {
  unsigned classes = 0;
  for (const std::size_t stretch : session.scope) {
    if (std::ranges::count(regions, session.cast[stretch].region) > 0) classes |= session.ledger[stretch].classes;
  }
  const bool overflows =
      std::ranges::count(regions, Region::overflow) + std::ranges::count(regions, Region::infinite) > 0;
  const std::array names{overflows ? "the largest value" : "a finite value", "infinity", "NaN", "an invalid code"};
  std::vector<std::string_view> seen;
  for (std::size_t kind = 0; kind < names.size(); ++kind) {
    if ((classes >> kind & 1) != 0) seen.emplace_back(names.at(kind));
  }
  return fmt::format("{}", fmt::join(seen, " or "));
}

}  // namespace sraudit
