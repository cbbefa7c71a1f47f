// The correlation of outcomes within a call and between calls, for a kernel that makes its own draws.
#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/reuse/run_index.hpp>
#include <sraudit/properties/figures/figures.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

constexpr std::size_t dense_lags = 16;

/// The witness of a check's first finding, if it has one.
const Witness* witness_in(const CastSession& session, CheckId id) {
  const std::vector<Finding>& findings = session.card[id].findings;
  return findings.empty() || !findings.front().witness ? nullptr : &*findings.front().witness;
}

Probe probe_for(const CastSession& session, const Witness* witness) {
  if (witness != nullptr) {
    const Probe probe = session.cast.probe_of(std::stoull(witness->code, nullptr, 16));
    if (probe.up != probe.down && session.cast.of(probe).in_range()) return probe;
  }
  return session.near(*session.home, middle_position);
}

/// Keeps the strongest of the correlations offered at each x, beside what chance allows.
class Correlations {
 public:
  void offer(std::size_t x, const stats::PairCounts& counts) {
    if (counts.pairs == 0) return;
    auto& [strongest, chance] = by_x_[x];
    if (const double own = correlation(counts); std::abs(own) > std::abs(strongest)) strongest = own;
    chance = std::max(chance, std::min(1.0, 5 / std::sqrt(static_cast<double>(counts.pairs))));
  }

  std::vector<Series> series() const {
    Series seen{"measured", Series::Mark::stems};
    Series allowed{"chance: 5 standard errors", Series::Mark::band};
    for (const auto& [x, pair] : by_x_) {
      seen.x.push_back(static_cast<double>(x)), seen.y.push_back(plotted(pair.first));
      allowed.low.push_back(plotted(-pair.second)), allowed.high.push_back(plotted(pair.second));
    }
    allowed.x = seen.x;
    allowed.y.resize(seen.x.size());
    return {seen, allowed};
  }

 private:
  std::map<std::size_t, std::pair<double, double>> by_x_;
};

void add_within_calls(CastSession& session, std::uint64_t allowance) {
  const Witness* witness = witness_in(session, CheckId::lanes);
  const Probe probe = probe_for(session, witness);
  const std::size_t distance = witness != nullptr ? witness->index.value_or(0) : 0;
  // A fault at a short distance needs no long call, and a draw that a whole call shares shows only over many.
  const std::size_t wanted = witness != nullptr ? std::max<std::size_t>(std::bit_ceil(2 * distance), 4096) : 1 << 17;
  // A fault at a far distance is worth one call past the allowance.
  if (witness != nullptr && wanted <= std::min<std::uint64_t>(Workspace::longest_call, session.remaining() / 2))
    allowance = std::max(allowance, wanted);
  const std::size_t length = session.allowed(std::min<std::size_t>(wanted, std::bit_floor(allowance)));
  std::vector<Outcomes> calls;
  std::uint64_t ups = 0;
  while (calls.size() < std::min<std::uint64_t>(allowance / length, 32))
    ups += calls.emplace_back(Outcomes::draw(session, Pattern::of(probe), length)).ups();
  if (ups == 0 || ups == calls.size() * length) return;

  std::set<std::size_t> lags;
  for (std::size_t lag = 1; lag < length; lag += lag < dense_lags ? 1 : lag) lags.insert(lag);
  if (distance > 0 && distance < length) lags.insert({distance, distance & (distance - 1)});
  lags.erase(0);
  Correlations correlations;
  for (const std::size_t lag : lags) {
    for (const int phase : {0, 1}) {
      stats::PairCounts pooled{};
      for (const Outcomes& call : calls) {
        pooled += pair_up_within(call, lag, phase);
      }
      correlations.offer(lag, pooled);
    }
  }
  session.card.figures.push_back(
      {.id = "dependence-by-distance",
       .title = "Dependence within a call",
       .caption =
           fmt::format("How alike two elements' outcomes are, in {} call{} of {} copies of {}. A shared draw gives 1.",
                       calls.size(), calls.size() == 1 ? "" : "s", count_text(length), name_input(session, probe)),
       .x_label = "distance between elements",
       .y_label = "correlation",
       .log_x = true,
       .series = correlations.series(),
       .checks = {"lanes"}});
}

void add_between_calls(CastSession& session, std::uint64_t allowance) {
  constexpr std::size_t later_calls = 15;
  constexpr std::ptrdiff_t shifts = 16;
  const Probe probe = probe_for(session, witness_in(session, CheckId::streams));
  const Randomness& randomness = session.signature.randomness;
  const std::size_t length =
      session.allowed(std::min<std::size_t>(std::bit_floor(allowance / (later_calls + 1)), 1 << 14));
  const std::uint64_t seed = randomness.has_seed() ? session.fresh_seed() & ~std::uint64_t{later_calls} : 0;
  const auto call = [&](std::uint64_t number) {
    return Outcomes::draw(session, Pattern::of(probe), length,
                          randomness.has_seed() ? std::optional(seed + number) : std::nullopt);
  };
  const Outcomes first = call(0);
  if (first.ups() == 0 || first.ups() == length) return;
  Correlations correlations;
  for (std::size_t number = 1; number <= later_calls; ++number) {
    const Outcomes later = call(number);
    for (std::ptrdiff_t shift = -shifts; shift <= shifts; ++shift)
      correlations.offer(number, pair_up(first, later, shift));
    if (!session.card[CheckId::streams].failed()) continue;
    RunIndex index(2 * length);
    index.add(0, first), index.add(1, later);
    for (const RunIndex::Lead& lead : index.leads() | std::views::take(4)) {
      if (!lead.is_within_call()) correlations.offer(number, pair_up(first, later, lead.shift));
    }
  }
  session.card.figures.push_back(
      {.id = "dependence-between-calls",
       .title = "Dependence between calls",
       .caption =
           fmt::format("A call of {} copies of {} against {}: the strongest correlation at any shift of up to {} "
                       "elements, or where a run repeats. A reused stream gives 1.",
                       count_text(length), name_input(session, probe),
                       randomness.has_seed() ? "those with the next seeds" : "the calls after it", shifts),
       .x_label = randomness.has_seed() ? fmt::format("added to the seed {:#x}", seed) : "calls later",
       .y_label = "correlation",
       .series = correlations.series(),
       .checks = {"streams"}});
}

}  // namespace

void add_dependence_figures(CastSession& session, std::uint64_t allowance) {
  if (session.signature.randomness.has_words() || allowance < 1 << 14 || session.inexact().empty()) return;
  add_within_calls(session, allowance / 4 * 3);
  add_between_calls(session, allowance / 4);
}

}  // namespace sraudit
