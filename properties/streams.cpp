#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/dependence.hpp>
#include <sraudit/properties/findings.hpp>
#include <sraudit/properties/probes.hpp>
#include <sraudit/properties/sampler.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

/// How a second call is related to a first.
struct Relation {
  /// "consecutive calls", "the seeds s and s + 1".
  std::string name;
  /// The second seed. Without it the calls are simply made one after the other.
  std::function<std::uint64_t(std::uint64_t)> partner;
  /// Another call of the same length is made between the two.
  bool skips_one = false;
};

struct CallPair {
  Outcomes first;
  Outcomes second;
  std::optional<std::uint64_t> seed;

  static CallPair draw(Session& session, const Relation& relation, const Probe& probe, std::size_t length) {
    const auto seed = session.signature.randomness.has_seed() ? std::optional(session.fresh_seed()) : std::nullopt;
    const auto partner = relation.partner
                             ? std::optional(relation.partner(*seed) & low_mask(session.signature.randomness.bits))
                             : std::nullopt;
    Outcomes first = Outcomes::draw(session, Pattern::of(probe), length, seed);
    if (relation.skips_one) Outcomes::draw(session, Pattern::of(probe), length);
    return {std::move(first), Outcomes::draw(session, Pattern::of(probe), length, partner), seed};
  }
};

std::vector<Outcomes> calls_of(Session& session, const Probe& probe, std::size_t length, std::size_t count) {
  std::vector<Outcomes> calls;
  while (calls.size() < count) calls.push_back(Outcomes::draw(session, Pattern::of(probe), length));
  return calls;
}

Finding streams_finding(const Session& session, const Probe& probe, std::optional<std::uint64_t> seed,
                        std::size_t length, std::string message, const std::string& observed) {
  Finding finding{
      .message = std::move(message),
      .witness = witness_of(session, probe),
      .expected = "each call has draws of its own",
      .observed = fmt::format("on {}, {}", name_input(session, probe), observed),
      .fix = seed ? "hash the seed and the index together, as a counter-based generator does"
                  : "keep the generator's state between calls, and advance it by the draws that each call takes"};
  if (seed) finding.witness->seed = fmt::format("{:#x}", *seed);
  finding.witness->length = length;
  return finding;
}

class Search {
 public:
  explicit Search(Session& session) : session_(session) {}

  /// Compares one pair of calls at the lags near zero, and with `far` at all others.
  void examine(const Relation& relation, const Probe& probe, std::size_t length, std::ptrdiff_t near,
               bool far = false) {
    const CallPair pair = CallPair::draw(session_, relation, probe, length);
    std::set<std::ptrdiff_t> lags{0};
    for (std::ptrdiff_t lag = 1;
         near > 0 && lag <= std::min<std::ptrdiff_t>(256, static_cast<std::ptrdiff_t>(length / 64));
         lag += lag < near ? 1 : lag)
      lags.insert({lag, -lag});
    const Replay replay = near > 0 ? find_replay(pair.first, pair.second) : Replay{};
    if (replay.is_material()) {
      lags.insert(replay.lag);
      add_replay(relation, probe, length);
    }
    if (far) {
      lags.insert(static_cast<std::ptrdiff_t>(most_correlated_lag(pair.first, pair.second, 1, 1 << 16)));
      lags.insert(-static_cast<std::ptrdiff_t>(most_correlated_lag(pair.second, pair.first, 1, 1 << 16)));
    }
    std::pair<double, std::ptrdiff_t> best{0, 0};
    for (const std::ptrdiff_t lag : lags)
      best = std::max(best, {stats::surprise(pair_up(pair.first, pair.second, lag)), lag});
    if (best.first >= suspicious_score)
      add_lag(relation, probe, length, best.second, pair_up(pair.first, pair.second, best.second));
    const std::uint64_t ups = pair.first.ups();
    if (length >= 4096 && ups == pair.second.ups() && ups % length != 0) add_permutation(relation, probe);
  }

  /// Looks for a call that comes again among many, and for one position of a call that tells another of the next.
  void examine_many(const Probe& probe, const CallMatrix& matrix) {
    // The distances at which calls came again, among enough of them to see a counter of twelve bits wrap.
    constexpr std::size_t calls = 4200;
    const std::size_t length = matrix.positions.size();
    const auto fresh = [=, &session = session_] {
      std::map<Outcomes, std::size_t> last_seen;
      std::vector<std::size_t> distances;
      for (std::size_t i = 0; i < calls; ++i) {
        const auto [entry, added] = last_seen.try_emplace(Outcomes::draw(session, Pattern::of(probe), length), i);
        if (!added && entry->first.ups() >= 64 && entry->first.ups() <= 192) distances.push_back(i - entry->second);
        entry->second = i;
      }
      return distances;
    };
    // The odd pair of seeds may hash alike.
    constexpr std::size_t too_many = 4;
    if (fresh().size() >= too_many) {
      suspects.push_back(
          {1e6, [=](bool strict) { return strict && fresh().size() >= too_many ? Replay::log_p : 0; },
           [=, &session = session_] {
             const std::vector<std::size_t> distances = fresh();
             return streams_finding(
                 session, probe, {}, length, "calls come from a small set of streams, and repeat",
                 fmt::format(
                     "{} of 4,200 calls gave the outcomes of an earlier one{}", distances.size(),
                     distances.empty() ? "" : fmt::format(", the first of them {} calls later", distances.front())));
           },
           true, true});
    }
    if (!session_.signature.randomness.has_seed()) {
      examine_handover(probe, matrix.calls, 4096);
      // A library takes another path for long calls, with a generator for each thread.
      for (const std::size_t longer : {std::size_t{4096}, Runner::padded(session_.scaled(1 << 15, 8192))}) {
        if (session_.remaining() / 8 > 128 * longer)
          examine_handover(probe, calls_of(session_, probe, longer, 128), 160);
      }
    }
  }

  std::vector<Suspect> suspects;

 private:
  /// A counter that is advanced by whole vectors hands a call's last draws on to the next call.
  void examine_handover(const Probe& probe, const std::vector<Outcomes>& seen, std::size_t confirming_calls) {
    const auto counts = [](const std::vector<Outcomes>& calls, std::size_t one) {
      stats::PairCounts table{calls.size() / 2};
      for (std::size_t i = 0; i + 1 < calls.size(); i += 2) {
        const bool first = calls[i][one];
        const bool second = calls[i + 1][0];
        table.first += first ? 1 : 0, table.second += second ? 1 : 0, table.both += first && second ? 1 : 0;
      }
      return table;
    };
    const std::size_t length = seen.front().size();
    std::pair<double, std::size_t> best{0, 0};
    for (std::size_t one = length - std::min<std::size_t>(length, 256); one < length; ++one)
      best = std::max(best, {stats::surprise(counts(seen, one)), one});
    if (best.first < suspicious_score) return;
    const auto fresh = [=, &session = session_] {
      return counts(calls_of(session, probe, length, confirming_calls), best.second);
    };
    // One element of each call is used, so this holds whatever the lanes share.
    suspects.push_back(
        {1, [=](bool) { return stats::log_p_dependent(fresh()); },
         [=, &session = session_] {
           return streams_finding(
               session, probe, {}, length,
               fmt::format("element 0 of a call shares randomness with element {} of the call before", best.second),
               describe_table(fresh()));
         },
         best.second == 0});
  }

  /// Earlier relations are the plainer ones, and are preferred among equals.
  double seniority() const { return static_cast<double>(suspects.size()); }

  void add_lag(const Relation& relation, const Probe& probe, std::size_t searched, std::ptrdiff_t lag,
               const stats::PairCounts& counts) {
    const double score = stats::surprise(counts);
    const std::size_t length = confirming_length(searched, score);
    const auto is_copy = [](const stats::PairCounts& table) { return std::abs(correlation(table)) > 0.9; };
    const auto fresh = [=, &session = session_] { return CallPair::draw(session, relation, probe, length); };
    suspects.push_back({is_copy(counts) ? exact_copy - seniority() : std::min(score, 1e4) * (relation.partner ? 1 : 10),
                        [=](bool strict) {
                          if (strict && !is_copy(counts)) return 0.0;
                          const CallPair pair = fresh();
                          const stats::PairCounts table = pair_up(pair.first, pair.second, lag);
                          return strict && !is_copy(table) ? 0 : stats::log_p_dependent(table);
                        },
                        [=, &session = session_] {
                          const CallPair pair = fresh();
                          const stats::PairCounts table = pair_up(pair.first, pair.second, lag);
                          const std::string shifted =
                              lag == 0 ? "" : fmt::format(", shifted by {} element(s)", std::abs(lag));
                          const char* how = correlation(table) > 0.99 ? "use the same draws" : "share randomness";
                          return streams_finding(
                              session, probe, pair.seed, length, fmt::format("{} {}{}", relation.name, how, shifted),
                              fmt::format("for element i of the first and i{} of the second, {}",
                                          lag == 0 ? "" : fmt::format("{:+}", lag), describe_table(table)));
                        },
                        !relation.partner});
  }

  void add_replay(const Relation& relation, const Probe& probe, std::size_t length) {
    const auto fresh = [=, &session = session_] {
      const CallPair pair = CallPair::draw(session, relation, probe, length);
      return std::pair(find_replay(pair.first, pair.second), pair.seed);
    };
    suspects.push_back(
        {(relation.partner ? 1e4 : 1e5) + 1e3 - seniority(),
         [=](bool strict) { return !strict && fresh().first.is_material() ? Replay::log_p : 0; },
         [=, &session = session_] {
           const auto [replay, seed] = fresh();
           return streams_finding(
               session, probe, seed, length, fmt::format("{} use the same draws, at other positions", relation.name),
               fmt::format("{:.3g}% of the second call's outcomes are runs from the first", 100 * replay.share));
         },
         !relation.partner});
  }

  /// Calls that use the same draws in any order have the same total.
  void add_permutation(const Relation& relation, const Probe& probe) {
    constexpr std::size_t length = std::size_t{1} << 14;
    constexpr int pairs = 16;
    const auto log_p = [=, &session = session_](bool strict) {
      // The chance that all of them are as alike as the least alike.
      double largest = strict ? 0 : -std::numeric_limits<double>::infinity();
      for (int i = 0; i < pairs && largest < -2; ++i) {
        const CallPair pair = CallPair::draw(session, relation, probe, length);
        largest = std::max(largest, stats::log_p_too_alike(length, pair.first.ups(), pair.second.ups()));
      }
      return largest < -2 ? pairs * largest : 0;
    };
    suspects.push_back({relation.partner ? 12 : 13.0, log_p,
                        [=, &session = session_] {
                          const CallPair pair = CallPair::draw(session, relation, probe, length);
                          return streams_finding(
                              session, probe, pair.seed, length,
                              fmt::format("{} use the same draws, in another order", relation.name),
                              fmt::format("pair after pair has nearly equal totals, such as {} and {}",
                                          pair.first.ups(), pair.second.ups()));
                        },
                        !relation.partner});
  }

  Session& session_;
};

}  // namespace

std::vector<Suspect> search_between_calls(Session& session, const Levels& levels, const CallMatrix& matrix) {
  const Randomness& randomness = session.signature.randomness;
  const auto length = [&](int log2) {
    return Runner::padded(
        std::min<std::uint64_t>(session.scaled(std::uint64_t{1} << log2, 4096), std::uint64_t{1} << 21));
  };
  Search search(session);
  std::vector<Relation> plain{{randomness.has_seed() ? "calls with unrelated seeds" : "consecutive calls"}};
  if (randomness.has_seed()) plain.push_back({"the seeds s and s + 1", [](std::uint64_t seed) { return seed + 1; }});
  for (const Relation& relation : plain) {
    search.examine(relation, levels.middle, length(14), 16);
    search.examine(relation, levels.middle, length(randomness.has_seed() ? 20 : 21), 2);
    for (const Probe& probe : levels.regions) search.examine(relation, probe, length(14), 2);
    for (const Probe& probe : levels.elsewhere) search.examine(relation, probe, 256, relation.partner ? 1 : 0);
    search.examine(relation, levels.quarter, length(17), 16, true);
    for (const auto& probe :
         {std::optional(levels.three_quarters), Levels::at(session, 1.0 / 64), Levels::at(session, 63.0 / 64)}) {
      if (probe) search.examine(relation, *probe, length(17), 4);
    }
  }
  for (int bit = 0; randomness.has_seed() && bit < randomness.bits; ++bit) {
    search.examine({fmt::format("the seeds s and s xor 2^{}", bit),
                    [=](std::uint64_t seed) { return seed ^ std::uint64_t{1} << bit; }},
                   levels.middle, length(13), 2);
  }
  search.examine_many(levels.middle, matrix);
  if (!randomness.has_seed())
    search.examine({"a long call and the next but one", {}, true}, levels.middle, length(21), 1);
  return std::move(search.suspects);
}

std::optional<Finding> test_seed_repeats(Session& session, const Levels& levels) {
  if (!session.signature.randomness.has_seed()) return std::nullopt;
  std::vector<std::tuple<Probe, std::size_t, std::uint64_t>> calls{{levels.middle, 4096, 0}};
  for (const std::size_t length : {4096, 1, 7, 1027, 1 << 17})
    calls.emplace_back(levels.middle, std::min<std::size_t>(length, session.scaled(1 << 17, 4096)),
                       session.fresh_seed());
  for (const Probe& probe : levels.elsewhere) calls.emplace_back(probe, Runner::vector_length, session.fresh_seed());
  std::vector<Outcomes> before;
  before.reserve(calls.size());
  for (const auto& [probe, length, seed] : calls)
    before.push_back(Outcomes::draw(session, Pattern::of(probe), length, seed));
  // Backward, so that the last seed is repeated at once and the others after other calls.
  for (std::size_t i = calls.size(); i-- > 0;) {
    const auto& [probe, length, seed] = calls[i];
    const Outcomes again = Outcomes::draw(session, Pattern::of(probe), length, seed);
    if (again == before[i]) continue;
    std::size_t index = 0;
    while (again[index] == before[i][index]) ++index;
    Finding finding = streams_finding(session, probe, seed, length,
                                      seed == 0 ? "the seed 0 does not repeat" : "a seed does not repeat",
                                      fmt::format("two calls with the seed {:#x} differ at index {}", seed, index));
    finding.witness->index = index;
    finding.expected = "the same seed and inputs give the same results";
    finding.fix = "derive all randomness from the seed; audit a kernel that keeps its own state with --random hidden";
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> test_special_seeds(Session& session, const Levels& levels) {
  const Randomness& randomness = session.signature.randomness;
  if (!randomness.has_seed()) return std::nullopt;
  constexpr std::size_t length = 4096;
  const std::array seeds{std::uint64_t{0},
                         std::uint64_t{1},
                         std::uint64_t{2},
                         std::uint64_t{42},
                         low_mask(randomness.bits - 1),
                         low_mask(randomness.bits - 1) + 1,
                         low_mask(randomness.bits)};
  const double level = session.alarms.spend() - std::log(seeds.size());
  const std::uint64_t usual = Outcomes::draw(session, Pattern::of(levels.middle), length).ups();
  for (const std::uint64_t seed : seeds) {
    const std::uint64_t ups = Outcomes::draw(session, Pattern::of(levels.middle), length, seed).ups();
    if (stats::log_p_dependent({2 * length, length, ups + usual, ups}) > level) continue;
    Finding finding = streams_finding(
        session, levels.middle, seed, length, fmt::format("the seed {:#x} gives a degenerate stream", seed),
        fmt::format("{} of {} elements went up, and {} with a random seed", ups, length, usual));
    finding.expected = "every seed gives fair draws";
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> test_keyed_by_value(Session& session) {
  // A deterministic mode changes its mind once across a gap. A hash of the input does so all the time.
  const Stretch& in = session.cast[*session.home];
  std::set<std::uint64_t> indices;
  for (std::uint64_t gap = 0; gap < std::clamp<std::uint64_t>(in.whole_gaps(), 1, 4); ++gap) {
    for (int step = 16; step <= 48; ++step) indices.insert(input_near(in, step / 64.0, gap));
  }
  std::vector<Cell> cells;
  cells.reserve(indices.size());
  for (const std::uint64_t index : indices) cells.push_back({session.cast.probe(*session.home, index)});
  constexpr int calls = 256;
  for (int call = 0; call < calls; ++call) {
    for (Cell& cell : cells) cell.wanted = 1;
    draw(session, cells);
  }
  if (!std::ranges::all_of(cells, [](const Cell& cell) { return cell.ups % cell.draws == 0; })) return std::nullopt;
  const auto falls = std::ranges::adjacent_find(cells, [&](const Cell& one, const Cell& next) {
    return in.gap_of(one.probe.index) == in.gap_of(next.probe.index) && one.ups > next.ups;
  });
  if (falls == cells.end()) return std::nullopt;
  Finding finding =
      streams_finding(session, falls->probe, {}, 1, "the draw is keyed by the input alone, so every call repeats it",
                      fmt::format("all {} calls went up, and on the larger {} none did", calls,
                                  name_input(session, std::next(falls)->probe)));
  finding.fix = "key each draw by the call and the element's index too";
  session.independence = {false, false};
  return finding;
}

Check judge_streams(const Session& session) { return conclude(session, CheckId::streams); }

}  // namespace sraudit
