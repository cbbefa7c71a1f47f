#include <sraudit/properties/dependence/reuse/long_calls.hpp>

#include <fmt/format.h>
#include <cmath>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/pairings.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {
namespace {

using Stripe = StripedCall::Stripe;

/// A table that one place of a call gave, and how to get it from a fresh call.
struct Oddity {
  const StripedCall* call = nullptr;
  double score = 0;
  std::function<stats::PairCounts(const StripedCall&)> table;
  std::function<Finding(const stats::PairCounts&)> finding;
  /// The score over all the calls that showed it.
  double evidence = score;
};

/// Long calls are dear, so the shortest that is plainly odd is tried first, and once.
std::optional<Finding> confirm_oddities(Prober& prober, Striper& striper, CheckId id, std::vector<Oddity> oddities) {
  constexpr double plain = 48;
  std::ranges::stable_sort(oddities, {}, [&](const Oddity& one) {
    return std::pair(-std::min(one.evidence, plain), one.call->entry.length);
  });
  for (const Oddity& oddity : std::span(oddities).first(std::min<std::size_t>(oddities.size(), 3))) {
    const std::size_t size = oddity.call->outcomes.size();
    // What is plain is worth most of the budget for one call, as it would otherwise stay unsettled.
    const bool is_worth_one = oddity.evidence >= plain && size <= prober.remaining() / 8 * 7;
    const std::uint64_t calls = std::min(static_cast<std::uint64_t>(std::ceil(2 * plain / oddity.score)),
                                         std::max<std::uint64_t>(prober.remaining() / 2 / size, is_worth_one ? 1 : 0));
    if (calls == 0) {
      if (oddity.evidence >= plain)
        prober.card[id].unresolved =
            unsettled_text(fmt::format("a call of {} elements", count_text(oddity.call->entry.length)));
      continue;
    }
    stats::PairCounts all{};
    // Each takes only elements that are independent within their call.
    for (std::uint64_t i = 0; i < calls; ++i) all += oddity.table(striper.make_afresh(oddity.call->entry));
    const double sharers = prober.independence().repeats(all.pairs * prober.independence().stride) *
                           (prober.independence().holds_between_calls() ? 1 : static_cast<double>(calls));
    if (stats::log_p_dependent(all) <= prober.card.alarms.spend() * sharers) return oddity.finding(all);
  }
  return std::nullopt;
}

std::string name_part(const Prober& prober, const StripedCall& call, std::size_t first, std::size_t size) {
  const std::string whole = fmt::format("a call of {}", count_text(call.entry.length));
  if (size == call.outcomes.size()) return whole + " elements";
  return fmt::format("elements {} to {} of {}", count_text(prober.true_distance(first)),
                     count_text(prober.true_distance(first + size - 1)), whole);
}

Finding unlike_ordinary_calls(const Prober& prober, const StripedCall& call, const Stripe& stripe,
                              const stats::PairCounts& counts) {
  const Probe& probe = stripe.cell.probe;
  const auto share = [](std::uint64_t ups, std::uint64_t draws) {
    return fmt::format("{} of {} draws", count_text(ups), count_text(draws));
  };
  Finding finding{
      .cause = Cause("depends-on-length"),
      .message =
          fmt::format("a call of {} elements is rounded otherwise than an ordinary one", count_text(call.entry.length)),
      .witness = witness_of(prober.cases, probe),
      .expected = fmt::format("in ordinary calls {} went up in {}", name_input(prober.cases, probe),
                              share(counts.second - counts.both, counts.pairs - counts.first)),
      .observed = fmt::format("in {} it went up in {}", name_part(prober, call, stripe.first, stripe.size),
                              share(counts.both, counts.first)),
      .fix = "round calls of every length, and all parts of them, by the same rule and with as many random bits"};
  finding.witness->index = prober.true_distance(stripe.first);
  finding.witness->length = call.entry.length;
  if (call.entry.offset == 0) return finding;
  finding.cause = Cause("unfair-position");
  finding.message = fmt::format("draws are unfair at the offset {}", count_text(call.entry.offset));
  finding.fix = "keep all 64 bits of the offset in the generator's counter";
  finding.witness->offset = fmt::format("{:#x}", call.entry.offset);
  return finding;
}

void judge_probabilities(Prober& prober, Striper& striper, std::span<const StripedCall> calls) {
  const auto ordinary = [&prober](const Probe& probe, std::uint64_t draws) {
    Cell cell{probe};
    draw_independent(prober, cell,
                     std::clamp<std::uint64_t>(
                         draws, 4096, std::max<std::uint64_t>(prober.scaled(1 << 18) / cost_of_draw(prober), 4096)));
    return cell;
  };
  const auto beside = [](const Cell& seen, const Cell& usual) {
    return stats::two_samples(seen.ups, seen.draws, usual.ups, usual.draws);
  };
  std::map<Code, Cell> usual;
  std::map<CheckId, std::vector<Oddity>> oddities;
  for (const StripedCall& call : calls | std::views::reverse) {
    for (std::size_t i = 0; i < call.stripes.size(); ++i) {
      const Stripe& stripe = call.stripes[i];
      const Probe& probe = stripe.cell.probe;
      if (stripe.kind == Stripe::Kind::binade || stripe.size <= Runner::vector_length || probe.up == probe.down ||
          !prober.cases.of(probe).in_range())
        continue;
      // Most look as the contract says, and then no ordinary call is needed beside them.
      const Cell due = Cell::of(prober.cases, probe, 0);
      if (stats::surprise(stripe.cell.ups, stripe.cell.draws, due.allowed) < suspicious_score) continue;
      Cell& known = usual[probe.x];
      if (known.draws == 0) known = ordinary(probe, 1 << 18);
      const stats::PairCounts counts = beside(stripe.cell, known);
      const double score =
          stats::surprise(counts) / prober.independence().repeats(counts.pairs * prober.independence().stride);
      if (score < suspicious_score) continue;
      oddities[call.entry.offset == 0 ? CheckId::batch : CheckId::streams].push_back(
          {&call, score,
           [=](const StripedCall& fresh) {
             return beside(fresh.stripes[i].cell, ordinary(probe, 4 * fresh.stripes[i].cell.draws));
           },
           [&](const stats::PairCounts& fresh) { return unlike_ordinary_calls(prober, call, stripe, fresh); }});
    }
  }
  for (auto& [id, own] : oddities) {
    if (!prober.card[id].failed()) prober.card.add(id, confirm_oddities(prober, striper, id, std::move(own)));
  }
}

Oddity oddity_of(const Prober& prober, const StripedCall& call, const Pairing& pairing, double score) {
  return {&call, score, [=](const StripedCall& fresh) { return pairing.table(fresh); },
          [&prober, &call, pairing](const stats::PairCounts& counts) {
            const Probe& probe = call.stripes.front().cell.probe;
            Finding finding =
                lanes_finding(prober, probe,
                              fmt::format("in a call of {}, {} {}", count_text(call.entry.length), pairing.name,
                                          correlation(counts) > 0.99 ? "share draws" : "depend on each other"),
                              fmt::format("on {}, {}", name_input(prober.cases, probe), describe_table(counts)),
                              std::max(pairing.first, pairing.other), call.outcomes.size());
            weigh_pair(finding, correlation(counts), {});
            return finding;
          }};
}

/// A tail is too short to tell in one call. So it counts for how many calls, from the longest down, all its pairs
/// agree.
void search_tails(const Prober& prober, std::span<const StripedCall* const> sized, std::vector<Oddity>& oddities) {
  constexpr std::uint64_t telling_pairs = 15;
  // Half of them agree by chance, or a few more.
  constexpr double score_of_pair = 0.5;
  std::vector<std::vector<Pairing>> tails;
  for (const StripedCall* call : sized) tails.push_back(tail_pairings(prober, *call));
  for (std::size_t kind = 0; kind < tails.front().size(); ++kind) {
    std::vector<std::size_t> agreeing;
    std::uint64_t pairs = 0;
    for (std::size_t call = sized.size(); call-- > 0;) {
      const stats::PairCounts counts = tails[call][kind].table(*sized[call]);
      if (counts.first != counts.both || counts.second != counts.both) break;
      if (counts.pairs > 0) agreeing.push_back(call), pairs += counts.pairs;
    }
    if (pairs < telling_pairs) continue;
    // The shortest may agree by chance.
    if (agreeing.size() > 1 && tails[agreeing.back()][kind].count < telling_pairs) agreeing.pop_back();
    const Pairing& pairing = tails[agreeing.back()][kind];
    // One draw for a whole tail takes several calls to go both ways.
    const auto count =
        static_cast<double>(pairing.other > pairing.first ? std::min<std::size_t>(pairing.count, 6) : pairing.count);
    oddities.push_back(oddity_of(prober, *sized[agreeing.back()], pairing, score_of_pair * count));
    oddities.back().evidence = score_of_pair * static_cast<double>(pairs);
  }
}

void judge_pairs(Prober& prober, Striper& striper, std::span<const StripedCall> calls) {
  std::vector<const StripedCall*> sized;
  for (const StripedCall& call : calls) {
    if (call.entry.is_sized) sized.push_back(&call);
  }
  if (sized.empty()) return;
  std::vector<Oddity> oddities;
  const auto search = [&](const StripedCall& call, const std::vector<Pairing>& pairings) {
    for (const Pairing& pairing : pairings) {
      const stats::PairCounts counts = pairing.table(call);
      const double score = stats::surprise(counts);
      if (score >= 1.25 * suspicious_score && is_beyond_period(prober.independence(), correlation(counts)))
        oddities.push_back(oddity_of(prober, call, pairing, score));
    }
  };
  for (const StripedCall* call : sized) search(*call, wide_pairings(prober, *call));
  search(*sized.back(), seam_pairings(prober, *sized.back()));
  search_tails(prober, sized, oddities);
  prober.card.add(CheckId::lanes, confirm_oddities(prober, striper, CheckId::lanes, std::move(oddities)));
}

/// Threads that share a generator take its draws in another order each time.
void judge_repeat(Prober& prober, Striper& striper, std::span<const StripedCall> calls) {
  const std::uint64_t most = std::min(prober.card.covered.longest_call / 12, prober.remaining() / 16);
  const StripedCall& call = *std::ranges::max_element(
      calls, {}, [&](const StripedCall& one) { return one.entry.length <= most ? one.entry.length : 0; });
  const Outcomes again = striper.make(call.entry).outcomes;
  if (again == call.outcomes) return;
  std::size_t index = 0;
  while (again[index] == call.outcomes[index]) ++index;
  prober.card.add(CheckId::streams,
                  unrepeatable_finding(prober, call.stripe_at(index).cell.probe, call.entry.seed, again.size(), index));
}

}  // namespace

void judge_long_calls(Prober& prober, Striper& striper, std::span<const StripedCall> calls) {
  const Scorecard& card = prober.card;
  if (prober.signature.randomness.has_seed() && !card[CheckId::streams].failed()) judge_repeat(prober, striper, calls);
  if (prober.independence().is_one_in_call || !prober.can_bound()) return;
  if (!card[CheckId::lanes].failed()) judge_pairs(prober, striper, calls);
  // Draws that are shared in long calls make their totals vary too.
  if (!card[CheckId::lanes].failed() || !prober.is_independent()) judge_probabilities(prober, striper, calls);
}

}  // namespace sraudit
