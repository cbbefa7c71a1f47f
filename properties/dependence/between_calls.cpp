// The search for calls that share draws.

#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/weight.hpp>

namespace sraudit {
namespace {

/// How a second call is related to a first.
struct Relation {
  /// "consecutive calls", "the seeds s and s + 1".
  std::string name;
  /// The second seed. Without it the calls are simply made one after the other.
  std::function<std::uint64_t(std::uint64_t)> partner;
  /// The second call's offset.
  std::uint64_t offset = 0;

  Cause cause() const { return partner ? Cause("seeds-share-draws") : Cause("calls-share-draws"); }
  void weigh(Finding& finding, double correlation, bool is_same_place) const {
    if (!partner && is_same_place) return weigh_steps(finding, correlation);
    weigh_pair(finding, correlation,
               partner ? "only calls so related have it" : "they are of different elements, so no weight drifts");
  }
};

struct CallPair {
  Outcomes first;
  Outcomes second;
  std::optional<std::uint64_t> seed;

  static CallPair draw(Prober& prober, const Relation& relation, const Probe& probe, std::size_t length) {
    const auto seed = prober.signature.randomness.has_seed() ? std::optional(prober.fresh_seed()) : std::nullopt;
    const auto partner = relation.partner
                             ? std::optional(relation.partner(*seed) & low_mask(prober.signature.randomness.bits))
                             : std::nullopt;
    Outcomes first = Outcomes::draw(prober, Pattern::of(probe), length, seed);
    return {std::move(first), Outcomes::draw(prober, Pattern::of(probe), length, partner, relation.offset), seed};
  }
};

std::vector<CallPair> draw_pairs(Prober& prober, const Relation& relation, const Probe& probe, std::size_t length,
                                 std::size_t count) {
  std::vector<CallPair> pairs;
  while (pairs.size() < count) pairs.push_back(CallPair::draw(prober, relation, probe, length));
  return pairs;
}

/// An element of the first call of a pair, and one of the second.
using Places = std::pair<std::size_t, std::size_t>;

stats::PairCounts table_of(std::span<const CallPair> pairs, Places places) {
  stats::PairCounts table{};
  for (const CallPair& pair : pairs) table.add(pair.first[places.first], pair.second[places.second]);
  return table;
}

/// The two elements whose outcomes look most dependent, of places(i) for i below `count`, if they are suspicious.
std::optional<Places> most_dependent(std::span<const CallPair> pairs, std::size_t count,
                                     const std::function<Places(std::size_t)>& places) {
  std::pair<double, Places> best;
  for (std::size_t i = 0; i < count; ++i)
    best = std::max(best, {stats::surprise(table_of(pairs, places(i))), places(i)});
  return best.first >= suspicious_score ? std::optional(best.second) : std::nullopt;
}

class CallSearch {
 public:
  explicit CallSearch(Prober& prober) : prober_(prober) {}

  /// Compares one pair of calls at the lags near zero, and with `far` at all others.
  void examine(const Relation& relation, const Probe& probe, std::size_t length, std::ptrdiff_t near,
               bool far = false) {
    const CallPair pair = CallPair::draw(prober_, relation, probe, length);
    std::set<std::ptrdiff_t> lags{0};
    for (std::ptrdiff_t lag = 1;
         near > 0 && lag <= std::min<std::ptrdiff_t>(256, static_cast<std::ptrdiff_t>(length / 64));
         lag += lag < near ? 1 : lag)
      lags.insert({lag, -lag});
    if (far && prober_.independence().period == 0) {
      lags.insert(static_cast<std::ptrdiff_t>(most_correlated_lag(pair.first, pair.second, 1, 1 << 16)));
      lags.insert(-static_cast<std::ptrdiff_t>(most_correlated_lag(pair.second, pair.first, 1, 1 << 16)));
    }
    std::pair<double, std::ptrdiff_t> best{0, 0};
    for (const std::ptrdiff_t lag : lags)
      best = std::max(best, {stats::surprise(pair_up(pair.first, pair.second, lag)), lag});
    if (best.first >= suspicious_score * prober_.independence().sharers(2 * length))
      add_lag(relation, probe, length, best.second, pair_up(pair.first, pair.second, best.second));
    const std::uint64_t ups = pair.first.ups();
    if (length >= 4096 && ups == pair.second.ups() && ups % pair.first.size() != 0 &&
        prober_.independence().period == 0)
      add_permutation(relation, probe);
  }

  /// A counter that is advanced by whole vectors hands a call's last draws on to the next call.
  void examine_handover(const Probe& probe, std::span<const CallPair> seen, std::size_t confirming_pairs) {
    const std::size_t length = seen.front().first.size();
    // Near elements of a stream depend on each other across the end of a call too.
    const std::size_t end = length - std::min(length, prober_.independence().stride - 1);
    const auto places =
        most_dependent(seen, std::min<std::size_t>(end, 256), [&](std::size_t i) { return Places{end - 1 - i, 0}; });
    if (!places) return;
    const auto fresh = [=, &prober = prober_] {
      return table_of(draw_pairs(prober, {}, probe, length, confirming_pairs), *places);
    };
    suspects.push_back({1,
                        [=, distance = length - places->first, &prober = prober_](bool strict) {
                          // Lanes that depend on each other may straddle two calls, so all but a copy waits for them to
                          // be known.
                          const stats::PairCounts table = fresh();
                          const bool stands =
                              strict ? correlation(table) > 0.9 : distance >= prober.independence().stride;
                          return stands ? stats::log_p_dependent(table) : 0;
                        },
                        [=, &prober = prober_] {
                          const stats::PairCounts table = fresh();
                          Finding finding = streams_finding(
                              prober, probe, {}, length, "calls-share-draws",
                              fmt::format("element 0 of a call shares randomness with element {} of the call before",
                                          prober.true_distance(places->first)),
                              describe_table(table));
                          weigh_pair(finding, correlation(table), "only the ends of calls have it");
                          return finding;
                        },
                        places->first == 0, true, true});
  }

  /// A linear generator that takes its seed as its state moves each element's draw by an amount of that element's
  /// own. Over a whole call the likenesses cancel, so each position is compared over many pairs of calls.
  void examine_positions(const Relation& relation, const Probe& probe, std::span<const CallPair> seen) {
    const std::size_t length = seen.front().first.size();
    const auto places = most_dependent(seen, length, [](std::size_t i) { return Places{i, i}; });
    if (!places) return;
    const auto fresh = [=, count = 2 * seen.size(), &prober = prober_] {
      return draw_pairs(prober, relation, probe, length, count);
    };
    suspects.push_back(
        {2, [=](bool strict) { return strict ? 0 : stats::log_p_dependent(table_of(fresh(), *places)); },
         [=, &prober = prober_] {
           const std::vector<CallPair> pairs = fresh();
           Finding finding = streams_finding(
               prober, probe, pairs.front().seed, length, relation.cause(),
               fmt::format("{} give an element related draws{}", relation.name,
                           relation.partner ? ", as when the seed is the state of a linear generator" : ""),
               fmt::format("for element {} of two such calls, {}", places->first,
                           describe_table(table_of(pairs, *places))));
           finding.witness->index = prober.true_distance(places->first);
           relation.weigh(finding, correlation(table_of(pairs, *places)), true);
           return finding;
         },
         !relation.partner, false, true});
  }

  std::vector<Suspect> suspects;

 private:
  /// Earlier relations are the plainer ones, and are preferred among equals.
  double seniority() const { return static_cast<double>(suspects.size()); }

  void add_lag(const Relation& relation, const Probe& probe, std::size_t searched, std::ptrdiff_t lag,
               const stats::PairCounts& counts) {
    const double score = stats::surprise(counts) / prober_.independence().sharers(2 * searched);
    const std::size_t length = confirming_length(searched, score);
    const auto is_copy = [](const stats::PairCounts& table) { return std::abs(correlation(table)) > 0.9; };
    const auto fresh = [=, &prober = prober_] { return CallPair::draw(prober, relation, probe, length); };
    suspects.push_back(
        {is_copy(counts) ? exact_copy - seniority() : std::min(score, 1e4) * (relation.partner ? 1 : 10),
         [=](bool strict) {
           if (strict && !is_copy(counts)) return 0.0;
           const CallPair pair = fresh();
           const stats::PairCounts table = pair_up(pair.first, pair.second, lag);
           return strict && !is_copy(table) ? 0 : stats::log_p_dependent(table);
         },
         [=, &prober = prober_] {
           // Not every pair of seeds so related need have it.
           const auto strength = [&](const CallPair& one) {
             return std::abs(correlation(pair_up(one.first, one.second, lag)));
           };
           CallPair pair = fresh();
           for (int again = 0; again < 8 && strength(pair) < std::abs(correlation(counts)) / 2; ++again) pair = fresh();
           const stats::PairCounts table = pair_up(pair.first, pair.second, lag);
           const std::string shifted =
               lag == 0 ? ""
                        : fmt::format(", shifted by {} element(s)", count_text(prober.true_distance(std::abs(lag))));
           const double size = correlation(table);
           const char* how = size > 0.99            ? "use the same draws"
                             : std::abs(size) < 0.1 ? "have slightly related draws"
                                                    : "share randomness";
           Finding finding =
               streams_finding(prober, probe, pair.seed, pair.first.size(), relation.cause(),
                               fmt::format("{} {}{}", relation.name, how, shifted),
                               fmt::format("for element i of one call of {} and i{} of the other, {}",
                                           count_text(prober.true_length(pair.first.size())),
                                           lag == 0 ? "" : fmt::format("{:+}", lag), describe_table(table)));
           relation.weigh(finding, size, lag == 0);
           return finding;
         },
         !relation.partner});
  }

  /// Calls that use the same draws in any order have the same total.
  void add_permutation(const Relation& relation, const Probe& probe) {
    const std::size_t length = prober_.allowed(1 << 14);
    constexpr int pairs = 16;
    const auto log_p = [=, &prober = prober_](bool strict) {
      // The chance that all of them are as alike as the least alike.
      double largest = strict ? 0 : -std::numeric_limits<double>::infinity();
      for (int i = 0; i < pairs && largest < -2; ++i) {
        const CallPair pair = CallPair::draw(prober, relation, probe, length);
        largest = std::max(largest, stats::log_p_too_alike(length, pair.first.ups(), pair.second.ups()));
      }
      return largest < -2 ? pairs * largest : 0;
    };
    suspects.push_back({relation.partner ? 12 : 13.0, log_p,
                        [=, &prober = prober_] {
                          const CallPair pair = CallPair::draw(prober, relation, probe, length);
                          Finding finding =
                              streams_finding(prober, probe, pair.seed, length, relation.cause(),
                                              fmt::format("{} use the same draws, in another order", relation.name),
                                              fmt::format("pair after pair has nearly equal totals, such as {} and {}",
                                                          pair.first.ups(), pair.second.ups()));
                          relation.weigh(finding, 1, false);
                          return finding;
                        },
                        !relation.partner});
  }

  Prober& prober_;
};

}  // namespace

std::vector<Suspect> search_between_calls(Prober& prober, const Levels& levels, const CallMatrix& matrix) {
  const Randomness& randomness = prober.signature.randomness;
  const auto length = [&](int log2) {
    return Runner::padded(
        std::min<std::uint64_t>(prober.scaled(std::uint64_t{1} << log2, 4096), std::uint64_t{1} << 21));
  };
  CallSearch search(prober);
  std::vector<Relation> plain{{randomness.has_seed() ? "calls with unrelated seeds" : "consecutive calls"}};
  if (!prober.independence().holds_between_calls()) {
    // Calls on one cycle have the same draws at some shift, but hardly at none.
    search.examine(plain.front(), levels.middle, prober.allowed(8192) - prober.random.below(128), 0);
    std::erase_if(search.suspects, [](const Suspect& suspect) { return suspect.priority < exact_copy / 2; });
    return std::move(search.suspects);
  }
  if (randomness.has_seed()) plain.push_back({"the seeds s and s + 1", [](std::uint64_t seed) { return seed + 1; }});
  for (const Relation& relation : plain) {
    search.examine(relation, levels.middle, length(14), 16);
    search.examine(relation, levels.middle, length(19), 2);
    for (const Probe& probe : levels.regions) search.examine(relation, probe, length(14), 2);
    for (const Probe& probe : levels.elsewhere) search.examine(relation, probe, 256, relation.partner ? 1 : 0);
    search.examine(relation, levels.quarter, length(17), 16, true);
    for (const auto& probe :
         {std::optional(levels.three_quarters), Levels::at(prober, 1.0 / 64), Levels::at(prober, 63.0 / 64)}) {
      if (probe) search.examine(relation, *probe, length(17), 4);
    }
  }
  const auto flipping = [](int bit) {
    return Relation{fmt::format("the seeds s and s xor 2^{}", bit),
                    [=](std::uint64_t seed) { return seed ^ std::uint64_t{1} << bit; }};
  };
  for (int bit = 0; randomness.has_seed() && bit < randomness.bits; ++bit)
    search.examine(flipping(bit), levels.middle, length(13), 2);
  // A seed is often two counters, such as a layer and a step, which a sum or an xor of its halves confuses.
  if (randomness.bits == 64)
    search.examine({"two seeds whose halves are swapped", [](std::uint64_t seed) { return std::rotl(seed, 32); }},
                   levels.middle, length(13), 0);
  // A weak hash may hardly feel the high bits of its counter.
  for (int bit = 12; randomness.has_offset && prober.independence().period == 0 && bit < 48; ++bit)
    search.examine({fmt::format("offsets 2^{} apart", bit), std::identity(), std::uint64_t{1} << bit}, levels.middle,
                   4096, 2);

  std::vector<CallPair> short_calls;
  for (std::size_t i = 0; i + 1 < matrix.calls.size(); i += 2)
    short_calls.push_back({matrix.calls[i], matrix.calls[i + 1]});
  search.examine_positions(plain.front(), levels.middle, short_calls);
  if (randomness.has_seed()) {
    for (const Relation& near : {plain.back(), flipping(0)})
      search.examine_positions(near, levels.middle, draw_pairs(prober, near, levels.middle, 128, prober.calls(192, 8)));
    return std::move(search.suspects);
  }
  search.examine_handover(levels.middle, short_calls, 2048);
  // A library takes another path for long calls, with a generator for each thread.
  for (const std::size_t longer : {std::size_t{4096}, Runner::padded(prober.scaled(1 << 15, 8192))}) {
    if (prober.remaining() / 8 > 128 * longer && prober.fixed == 0)
      search.examine_handover(levels.middle, draw_pairs(prober, {}, levels.middle, longer, 64), 80);
  }
  return std::move(search.suspects);
}

}  // namespace sraudit
