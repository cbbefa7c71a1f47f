#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

std::string name_sharing(const Prober& prober, const Pieces& call, std::size_t lag, int phase) {
  const auto is_copy = [&](std::size_t distance, int half) { return correlation(call.pairs(distance, half)) > 0.99; };
  if (!is_copy(lag, phase))
    return fmt::format("the draws of elements i and i + {} of a call depend on each other", prober.true_distance(lag));
  if (lag > 1 && (is_copy(lag, 1 - phase) || 2 * lag >= call.length()))
    return fmt::format("the draws of a call repeat every {} elements", count_text(prober.true_distance(lag)));
  std::size_t group = lag;
  while (lag == 1 && 2 * group < call.length() && is_copy(group, 0)) group *= 2;
  return group > lag ? fmt::format("each {} consecutive elements of a call share one draw", count_text(group))
                     : fmt::format("elements i and i + {} of a call share a draw", prober.true_distance(lag));
}

Suspect lag_suspect(Prober& prober, const Pattern& pattern, const Pieces& searched, std::size_t lag, int phase,
                    const stats::PairCounts& counts) {
  const double score = stats::surprise(counts) / prober.independence().sharers(searched.size());
  const std::size_t length = confirming_length(searched.size(), score);
  const bool repeats = lag > 1 && correlation(counts) > 0.99 && correlation(searched.pairs(lag, 1 - phase)) > 0.99;
  return {.priority = correlation(counts) > 0.99 && score > 100
                          ? exact_copy - static_cast<double>(lag)
                          : score / static_cast<double>(counts.pairs) * std::min(score, 100.0),
          .log_p =
              [=, &prober](bool) {
                // A wide dependence that is known leaves one call too few independent pairs.
                stats::PairCounts all{};
                const double calls = std::min(3 * suspicious_score / score, static_cast<double>(prober.remaining()) /
                                                                                32 / static_cast<double>(length));
                for (int call = 0; call == 0 || (call < calls && length > 1 << 20); ++call)
                  all += Pieces(prober, pattern, length).pairs(lag, phase);
                return stats::log_p_dependent(all);
              },
          .finding =
              [=, &prober] {
                const Pieces call(prober, pattern, length);
                const std::string inputs =
                    pattern.even.x == pattern.odd.x
                        ? "on " + name_input(prober.cases, pattern.even)
                        : fmt::format("on {} at even and {} at odd indices", name_input(prober.cases, pattern.even),
                                      name_input(prober.cases, pattern.odd));
                const stats::PairCounts table = call.pairs(lag, phase);
                Finding finding = lanes_finding(
                    prober, pattern.even, name_sharing(prober, call, lag, phase),
                    inputs + (pattern.shift == 0 ? ", " : " in unaligned arrays, ") + describe_table(table),
                    lag + (static_cast<std::size_t>(phase) << std::countr_zero(lag)), call.length());
                weigh_pair(finding, correlation(table), {});
                return finding;
              },
          .pattern = pattern,
          .lag = lag,
          .repeats = repeats};
}

void search_lags(Prober& prober, const Pattern& pattern, const Pieces& call, std::span<const std::size_t> lags,
                 std::vector<Suspect>& suspects) {
  for (const std::size_t lag : lags) {
    // Two different inputs must not be pooled on one side of a table.
    if (lag >= call.length() || !is_open(prober.independence(), lag) ||
        (pattern.even.x != pattern.odd.x && lag % 2 == 0))
      continue;
    for (const int phase : {0, 1}) {
      const stats::PairCounts counts = call.pairs(lag, phase);
      const Independence& known = prober.independence();
      const bool is_plain =
          std::abs(correlation(counts)) > 0.1 && counts.pairs >= 128 * known.stride && known.stride > 32;
      if ((is_plain || stats::surprise(counts) >= suspicious_score * known.sharers(call.size())) &&
          (lag <= known.stride + 64 || is_beyond_period(known, correlation(counts))))
        suspects.push_back(lag_suspect(prober, pattern, call, lag, phase, counts));
    }
  }
}

/// The last bits of one element's draw may be the first of the next one's. That shows only beside an outcome that fixes
/// all of them, which is so rare that it takes several calls, and a low bar.
void search_rarest(Prober& prober, const Pattern& pattern, std::size_t length, std::vector<Suspect>& suspects) {
  // Hidden elements shift the pairs, so that half of them are not those of the kernel.
  const int calls_of_round = prober.hidden_after == 0 ? 1 : 3;
  const auto counts = [=, &prober](int rounds) {
    stats::PairCounts all{};
    for (int call = 0; call < rounds * calls_of_round; ++call) all += Pieces(prober, pattern, length).pairs(1, 0);
    return all;
  };
  if (!is_open(prober.independence(), 1) || prober.population()) return;
  stats::PairCounts seen = counts(1);
  for (const double bar : {2.0, 4.0}) {
    if (stats::surprise(seen) < bar) return;
    seen += counts(1);
  }
  if (stats::surprise(seen) < 8) return;
  suspects.push_back({0, [=](bool) { return stats::log_p_dependent(counts(calls_of_round == 1 ? 8 : 4)); },
                      [=, &prober] {
                        const stats::PairCounts table = counts(calls_of_round == 1 ? 4 : 1);
                        Finding finding = lanes_finding(
                            prober, pattern.even, "the draws of elements i and i + 1 of a call have bits in common",
                            fmt::format("on {} at even and {} at odd indices, {}",
                                        name_input(prober.cases, pattern.even), name_input(prober.cases, pattern.odd),
                                        describe_table(table)),
                            1, prober.allowed(length));
                        weigh_pair(finding, correlation(table), "only an input at the very end of a gap has it");
                        finding.accept = "--dependent-within 1";
                        return finding;
                      }});
}

/// Positions whose index has a certain bit set may go up more or less often than the others.
void search_balance(Prober& prober, const Probe& probe, const Pieces& call, std::vector<Suspect>& suspects) {
  const auto halves = [](const Pieces& outcomes, std::size_t lag) {
    const stats::PairCounts pairs = outcomes.pairs(lag, 0);
    return stats::two_samples(pairs.first, pairs.pairs, pairs.second, pairs.pairs);
  };
  for (std::size_t lag = 1; lag < call.length() / 2; lag *= 2) {
    const double score = stats::surprise(halves(call, lag)) / prober.independence().sharers(call.size());
    if (score < suspicious_score) continue;
    const std::size_t length = confirming_length(call.size(), score);
    const auto fresh = [=, &prober] { return halves(Pieces(prober, Pattern::of(probe), length), lag); };
    // Shared draws make totals vary too, so this is tried after any lag.
    suspects.push_back(
        {-1 / score, [=](bool) { return stats::log_p_dependent(fresh()); },
         [=, &prober] {
           const stats::PairCounts counts = fresh();
           return lanes_finding(
               prober, probe,
               fmt::format("how often an element goes up depends on bit {} of its index", std::countr_zero(lag)),
               fmt::format("on {}, {} went up with it clear and {} with it set, of {} each",
                           name_input(prober.cases, probe), count_text(counts.both),
                           count_text(counts.second - counts.both), count_text(counts.first)),
               lag, prober.allowed(length), "unfair-position");
         }});
  }
}

/// The first `dense` lags from `least` on, then the powers of two up to `far`.
std::vector<std::size_t> lags_from(std::size_t least, std::size_t dense, std::size_t far) {
  std::vector<std::size_t> lags(dense);
  std::iota(lags.begin(), lags.end(), least);
  for (std::size_t lag = std::bit_ceil(least + dense); lag <= far; lag *= 2) lags.push_back(lag);
  return lags;
}

/// Of consecutive pairs of calls, how many differ in their totals as much as chance does one time in ten at most.
std::uint64_t uneven_pairs(std::span<const Outcomes> calls) {
  std::uint64_t uneven = 0;
  for (std::size_t i = 0; i + 1 < calls.size(); i += 2) {
    const auto totals = stats::two_samples(calls[i].ups(), calls[i].size(), calls[i + 1].ups(), calls[i + 1].size());
    uneven += stats::log_p_dependent(totals) <= std::log(0.1) ? 1 : 0;
  }
  return uneven;
}

/// Draws that are shared in any arrangement at all make the totals of calls vary too much.
Suspect spread_suspect(Prober& prober, const Probe& probe, std::size_t length, double priority) {
  const auto calls = [=, &prober] { return CallMatrix::draw(prober, probe, length, 2048).calls; };
  return {
      priority, [=](bool) { return stats::log_upper_tail(uneven_pairs(calls()), 1024, 0.1); },
      [=, &prober] {
        const std::vector<Outcomes> seen = calls();
        const bool one_draw =
            std::ranges::all_of(seen, [](const Outcomes& call) { return call.ups() % call.size() == 0; });
        Finding finding = lanes_finding(
            prober, probe,
            one_draw ? "one draw serves every element of a call"
                     : "the elements of a call use fewer independent draws than there are of them",
            fmt::format("on {}, {}", name_input(prober.cases, probe),
                        one_draw
                            ? fmt::format("all {} elements went the same way in each of 2,048 calls", length)
                            : fmt::format("{} of 1,024 pairs of calls had totals that chance sets so far apart for 102",
                                          uneven_pairs(seen))),
            0, length);
        if (one_draw) weigh_copies(finding, static_cast<double>(length), prober.true_length(length));
        return finding;
      }};
}

Suspect pair_suspect(Prober& prober, const Probe& probe, std::size_t length, std::size_t one, std::size_t other,
                     double priority) {
  const auto counts = [=, &prober] {
    const CallMatrix fresh = CallMatrix::draw(prober, probe, length, length > 255 ? 256 : 4096);
    return pair_up(fresh.positions[one], fresh.positions[other], 0);
  };
  return {priority, [=](bool) { return stats::log_p_dependent(counts()); },
          [=, &prober] {
            const stats::PairCounts table = counts();
            Finding finding = lanes_finding(
                prober, probe,
                fmt::format("elements {} and {} of a call of {} share randomness", prober.true_distance(one),
                            prober.true_distance(other), prober.true_length(length)),
                fmt::format("on {}, {}", name_input(prober.cases, probe), describe_table(table)), other, length);
            weigh_pair(finding, correlation(table), {});
            return finding;
          }};
}

/// Compares each position with the next `reach`, and with the last.
void search_pairs(Prober& prober, const Probe& probe, const CallMatrix& matrix, std::size_t reach,
                  std::vector<Suspect>& suspects) {
  const Independence& known = prober.independence();
  const std::size_t length = matrix.positions.size();
  std::tuple<double, std::size_t, std::size_t> best{0, 0, 0};
  const auto compare = [&](std::size_t one, std::size_t other) {
    if (other >= length || !is_open(known, other - one)) return;
    const double size = std::abs(correlation(pair_up(matrix.positions[one], matrix.positions[other], 0)));
    if (size > std::get<0>(best)) best = {size, one, other};
  };
  for (std::size_t one = 0; one < length; ++one) {
    for (std::size_t other = one + known.stride; other < std::min(length, one + known.stride + reach); ++other)
      compare(one, other);
    compare(one, length - 1);
  }
  const auto [size, one, other] = best;
  if (size * size * static_cast<double>(matrix.calls.size()) / 2 >=
      suspicious_score * known.repeats(length * matrix.calls.size())) {
    suspects.push_back(pair_suspect(prober, probe, matrix.positions.size(), one, other, size));
  }
}

}  // namespace

Finding lanes_finding(const Prober& prober, const Probe& probe, std::string message, std::string observed,
                      std::size_t index, std::size_t length, Cause cause) {
  Finding finding{.cause = cause,
                  .message = std::move(message),
                  .witness = witness_of(prober.cases, probe),
                  .expected = "each element has a draw of its own",
                  .observed = std::move(observed),
                  .fix = "take fresh random bits for every element, keyed by its full index"};
  finding.witness->index = prober.true_distance(index);
  finding.witness->length = prober.true_length(length);
  return finding;
}

std::vector<Suspect> search_within_calls(Prober& prober, const Levels& levels) {
  std::vector<Suspect> suspects;
  const auto length = [&](int log2) {
    return Runner::padded(
        std::min<std::uint64_t>(prober.scaled(std::uint64_t{1} << log2, 16384), Workspace::longest_call - 64));
  };
  const Independence& known = prober.independence();
  const auto lags_to = [&](std::size_t dense, std::size_t far) { return lags_from(known.stride, dense, far); };
  const auto search = [&](const std::optional<Probe>& even, const std::optional<Probe>& odd, std::size_t size,
                          std::vector<std::size_t> lags, bool far = false) {
    if (!even || !odd) return;
    const Pieces call(prober, {*even, *odd}, size);
    // Within its short period, a linear generator has a weak dependence at some distance.
    if (far && known.period == 0)
      lags.push_back(most_correlated_lag(call.first(), call.first(), known.stride + lags.size(), std::size_t{1} << 17));
    search_lags(prober, {*even, *odd}, call, lags, suspects);
    if (even->x == odd->x && size > 1024) search_balance(prober, *even, call, suspects);
  };

  search(levels.middle, levels.middle, length(19), lags_to(64, length(18)), true);
  search(levels.quarter, levels.quarter, length(18), lags_to(32, length(17)), true);
  search(levels.three_quarters, levels.three_quarters, length(18), lags_to(32, length(17)));

  // Draws that share only some of their bits look independent except near the ends of a gap.
  for (const bool low : {true, false}) {
    if (levels.regions.empty()) break;
    const auto rare = [&](int depth) {
      return Levels::at(prober, low ? std::ldexp(1, -depth) : 1 - std::ldexp(1, -depth));
    };
    search(rare(4), rare(4), length(18), lags_to(16, 1024));
    search(rare(9), rare(9), length(19), lags_to(8, 64));
    search(rare(12), rare(12), length(21), lags_to(4, 8));
    search(rare(10), levels.middle, length(18), lags_to(4, 4));
    search(levels.middle, rare(10), length(18), lags_to(4, 4));
  }
  if (const auto rarest = levels.regions.empty() ? std::nullopt : Levels::at(prober, 0x1p-16)) {
    for (const Pattern& pattern : {Pattern{*rarest, levels.quarter}, Pattern{levels.quarter, *rarest}})
      search_rarest(prober, pattern, length(21), suspects);
  }
  // Other code may serve unaligned arrays, and a vector of unlike inputs.
  std::vector patterns{Pattern::of(levels.middle, 1), Pattern::of(levels.quarter, 1)};
  for (const Probe& probe : levels.regions) {
    if (probe.x != levels.middle.x) patterns.push_back({levels.middle, probe});
  }
  for (const Pattern& pattern : patterns)
    search_lags(prober, pattern, Pieces(prober, pattern, length(15)), lags_to(16, 4096), suspects);
  for (const Probe& probe : levels.elsewhere)
    search(probe, probe, Runner::padded(prober.scaled(1024, 256)), lags_to(2, 256));
  return suspects;
}

std::vector<Suspect> search_short_calls(Prober& prober, const Levels& levels, const CallMatrix& matrix) {
  std::vector<Suspect> suspects;
  const std::uint64_t pairs = matrix.calls.size() / 2;
  if (const std::uint64_t uneven = uneven_pairs(matrix.calls);
      prober.is_independent() && stats::surprise(uneven, pairs, {0, 0.1}) >= 4) {
    suspects.push_back(spread_suspect(prober, levels.middle, matrix.positions.size(), uneven > pairs / 3 ? 2 : 0));
  }
  search_pairs(prober, levels.middle, matrix, matrix.positions.size(), suspects);
  for (const std::size_t length : {3, 31})
    search_pairs(prober, levels.middle, CallMatrix::draw(prober, levels.middle, length, 512), length, suspects);
  // The elements left over from whole vectors may have other code in each region.
  for (const Probe& probe : levels.regions) {
    if (probe.x == levels.middle.x) continue;
    search_pairs(prober, probe, CallMatrix::draw(prober, probe, 31, 128), 31, suspects);
    search_pairs(prober, probe, CallMatrix::draw(prober, probe, 1031, 64), 0, suspects);
  }
  // Blocks that overlap by an element, and the elements left over from them.
  search_pairs(prober, levels.middle, CallMatrix::draw(prober, levels.middle, 4103, 64), 1, suspects);
  return suspects;
}

}  // namespace sraudit
