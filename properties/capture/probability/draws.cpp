#include <sraudit/properties/capture/probability/draws.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <sraudit/properties/capture/probability/pools.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

constexpr std::size_t most_inputs = 100'000;
constexpr int place_bits = 8;

/// Probabilities fall in sixteenths, and the first and last of those in thirteen octaves each.
constexpr int first_middle_bin = 13;
constexpr int last_middle_bin = 26;
constexpr int last_bin = 39;

int bin_of(double chance) {
  const auto octave = [](double small) {
    return std::clamp(static_cast<int>(std::bit_cast<std::uint64_t>(small) >> 52) - 1006, 0, 12);
  };
  const auto sixteenth = static_cast<int>(16 * chance);
  return sixteenth == 0 ? octave(chance) : sixteenth >= 15 ? last_bin - octave(1 - chance) : 12 + sixteenth;
}

/// A probability in the bin's quarter of the range.
double chance_in(int bin) { return std::clamp(bin - 12, 0, 15) / 16.0; }

double reach(stats::Interval error) { return std::max(-error.low, error.high); }

double level_for(CastCases& cases, const DrawCounts::Trust& trust, std::uint64_t tests) {
  return (cases.card.alarms.spend() - std::log(static_cast<double>(tests + 1))) * trust.most_copies;
}

}  // namespace

DrawCounts::UpCounts& DrawCounts::UpCounts::operator+=(const UpCounts& other) {
  draws += other.draws, ups += other.ups, due += other.due, doubt += other.doubt;
  return *this;
}

stats::Interval DrawCounts::UpCounts::error_interval(double log_level) const {
  if (draws == 0) return {-1, 1};
  const stats::Interval seen = stats::clopper_pearson(ups, draws, log_level);
  return {seen.low - (due + doubt) / static_cast<double>(draws),
          seen.high - (due - doubt) / static_cast<double>(draws)};
}

DrawCounts::Pool& DrawCounts::Pool::operator+=(const Pool& other) {
  if (all.draws == 0 || std::pair(other.line, other.x) < std::pair(line, x)) x = other.x, line = other.line;
  fresh += other.fresh, all += other.all;
  return *this;
}

DrawCounts::Trust DrawCounts::Trust::of_words(const WordSpread& spread, const std::array<WordModels, 2>& models,
                                              const Reference& reference) {
  Trust trust{spread.drawn_groups(), spread.drawn_groups(), spread.slack()};
  if (models[0].has_right(reference)) trust.refuting &= 0xf0;
  if (models[1].has_right(reference)) trust.refuting &= 0x0f;
  return trust;
}

DrawCounts::DrawCounts(CastCases& cases, std::size_t sharers)
    : cases_(cases),
      locate_(cases.cast),
      tolerance_(to_double(cases.reference.tolerance.slack())),
      room_(most_inputs / std::bit_ceil(sharers)),
      places_(cases.cast.stretches().size()) {}

void DrawCounts::add(const RoundedRow& seen, Freshness freshness) {
  ++rows_;
  has_blurs_ = has_blurs_ || seen.doubt.is_blurred;
  const Stretch& in = seen.in;
  const auto enter = [&](Pool& pool) {
    if (pool.all.draws == 0) pool.x = seen.row.x, pool.line = seen.row.line;
    pool.all.add(seen);
    if (freshness == Freshness::fresh) pool.fresh.add(seen);
  };
  enter(pools_[std::bit_cast<std::uint64_t>(
      Place{static_cast<std::uint32_t>(seen.probe.stretch), static_cast<std::uint16_t>(bin_of(seen.chance)),
            static_cast<std::uint16_t>((in.floor + in.gap_of(seen.probe.index)) % 2)})]);

  if (!is_full_ && inputs_.size() == room_) {
    // Most that came once will not come again, and a small table is quick. No input may join later: in a file that is
    // sorted by result, it would have missed one kind.
    decltype(inputs_) kept;
    for (const auto& [x, input] : inputs_) {
      if (input.pool.all.draws > 1 || mix(x) % 16 == 0) kept.emplace(x, input);
    }
    inputs_ = std::move(kept);
    is_full_ = true;
  }
  const auto input = is_full_ ? inputs_.find(seen.row.x) : inputs_.try_emplace(seen.row.x).first;
  if (input != inputs_.end()) {
    enter(input->second.pool);
    if (freshness == Freshness::fresh_for_input) input->second.reusing.add(seen);
  }

  if (in.region != Region::normal || freshness != Freshness::fresh || in.whole_gaps() == 0) return;
  std::vector<std::uint32_t>& places = places_[seen.probe.stretch];
  if (places.empty()) places.resize(std::size_t{1} << std::min(in.dropped, place_bits));
  ++places[seen.probe.at.remainder >> std::max(0, in.dropped - place_bits)];
}

/// Which of the rows that share randomness came first may depend on their results, in a file that is sorted by them.
double DrawCounts::log_p(const UpCounts& sample, const UpCounts& all, double tolerance) {
  const auto one = [&](const UpCounts& tally) {
    return tally.draws == 0 ? 0 : Draws{tally.ups, tally.draws, tally.due}.log_p(tolerance + tally.mean_doubt());
  };
  const double own = one(sample);
  return own == 0 || sample.error() * all.error() < 0 ? 0 : std::max(own, one(all));
}

bool DrawCounts::is_trusted(unsigned groups, std::size_t stretch, double chance) const {
  // Where some results are no neighbors, the others are no fair sample.
  return (groups >> WordSpread::group_of(cases_.cast[stretch].region, chance) & 1) != 0 &&
         !cases_.ledger[stretch].stray;
}

Measurement DrawCounts::measure(const Probe& probe, const UpCounts& sample, double log_level) const {
  return cases_.ledger.measure(
      probe.stretch, probe.index, to_fixed(static_cast<double>(sample.ups) / static_cast<double>(sample.draws)),
      Sample{sample.ups, sample.draws, stats::clopper_pearson(sample.ups, sample.draws, log_level)});
}

DrawCounts::Verdicts DrawCounts::judge(const Trust& trust, const std::optional<RowGroups::Wrong>& group) {
  Verdicts verdicts;
  test_inputs(trust, verdicts);
  test_pools(trust, group);
  verdicts.has_gaps = test_gaps(trust);
  verdicts.bound = bound(trust);
  return verdicts;
}

void DrawCounts::test_inputs(const Trust& trust, Verdicts& verdicts) {
  // Inputs that found no room are paid for too, so it does not matter which did.
  const double level = level_for(cases_, trust, is_full_ ? rows_ : inputs_.size());
  const double tolerance = tolerance_ + trust.slack;
  for (const auto& [x, input] : inputs_) {
    const UpCounts& sample = input.larger();
    const bool is_refuted = log_p(sample, input.pool.all, tolerance) <= level;
    if (!is_refuted && sample.draws < 256) continue;
    const Probe probe = locate_(x);
    const double chance = input.pool.all.due / static_cast<double>(input.pool.all.draws);
    if (!is_trusted(is_refuted ? trust.refuting : trust.bounding, probe.stretch, chance)) continue;
    const Record& record = cases_.ledger[probe.stretch];
    const bool is_counted = record.worst && !record.worst->sample && breaks(record.worst, cases_.reference.tolerance);
    if (is_refuted && !is_counted) {
      if (!breaks(record.worst, cases_.reference.tolerance)) cases_.ledger[probe.stretch].worst.reset();
      cases_.ledger.record(measure(probe, sample, level));
    }

    const auto mirror = cases_.cast.mirror(probe);
    const auto twin = mirror ? inputs_.find(mirror->x) : inputs_.end();
    if (twin == inputs_.end() || twin->second.larger().draws < 256 || cases_.ledger[mirror->stretch].stray) continue;
    verdicts.has_mirrors = true;
    if (!is_refuted) continue;
    const stats::Interval own = sample.error_interval(level);
    const stats::Interval other = twin->second.larger().error_interval(level);
    if (std::max(own.low - other.high, other.low - own.high) > 2 * tolerance)
      cases_.ledger.compare(measure(probe, sample, level), measure(*mirror, twin->second.larger(), level));
  }
}

void DrawCounts::test_pools(const Trust& trust, const std::optional<RowGroups::Wrong>& group) {
  if (choose_witness(cases_, cases_.inexact(), &Record::worst, cases_.reference.tolerance)) return;
  // Errors that cancel in one pool do not in another.
  enum Kind { all, sign_and_parity, region_and_sign, binade };
  constexpr int middle = -1;
  std::map<std::tuple<Kind, std::size_t, int>, Pool> joined;
  for (const auto& [key, pool] : pools_) {
    const auto [stretch, bin, parity] = std::bit_cast<Place>(key);
    if (!is_trusted(trust.refuting, stretch, chance_in(bin))) continue;
    const Stretch& in = cases_.cast[stretch];
    const std::size_t sign = in.negative ? 1 : 0;
    for (const auto& [kind, which] :
         {std::pair(all, std::size_t{0}), std::pair(sign_and_parity, sign + 2 * std::size_t{parity}),
          std::pair(region_and_sign, sign + 2 * static_cast<std::size_t>(in.region)),
          std::pair(binade, std::size_t{stretch})}) {
      joined[{kind, which, bin}] += pool;
      if (bin >= first_middle_bin && bin <= last_middle_bin) joined[{kind, which, middle}] += pool;
    }
  }

  double least = level_for(cases_, trust, joined.size());
  std::optional<Finding> finding;
  if (group) finding = group->finding, least = std::min(least, group->log_p);
  for (const auto& [place, pool] : joined) {
    const double own = log_p(pool.fresh, pool.all, tolerance_ + trust.slack);
    if (own > least) continue;
    least = own;
    const Probe probe = locate_(pool.x);
    const Stretch& in = cases_.cast.of(probe);
    const char* sign = in.negative ? "negative" : "positive";
    const std::array<std::string, 4> where{"", fmt::format(" on {} inputs of every other gap", sign),
                                           fmt::format(" on {} inputs ({})", sign, name_of(in.region)),
                                           fmt::format(" on {} inputs of source exponent {}", sign, in.exponent)};
    finding = wrong_pool(cases_, probe, pool.line, where.at(std::get<Kind>(place)),
                         {pool.fresh.ups, pool.fresh.draws, pool.fresh.due});
  }
  if (finding) cases_.card[CheckId::probability].findings.push_back(std::move(*finding));
}

bool DrawCounts::test_gaps(const Trust& trust) {
  // A mean needs rows that lie evenly across their gaps.
  constexpr unsigned normal_groups = 0xf;
  if ((trust.bounding & normal_groups) != normal_groups) return false;
  std::vector<bool> is_even(places_.size());
  for (std::size_t stretch = 0; stretch < places_.size(); ++stretch) {
    const double first_weight = 1 - std::ldexp(1, std::min(0, place_bits - cases_.cast[stretch].dropped));
    is_even[stretch] = !cases_.ledger[stretch].stray && looks_uniform(places_[stretch], first_weight);
  }
  std::map<std::pair<int, bool>, Pool> gaps;
  for (const auto& [key, pool] : pools_) {
    const std::size_t stretch = std::bit_cast<Place>(key).stretch;
    if (is_even[stretch]) gaps[{cases_.cast[stretch].dropped, cases_.cast[stretch].negative}] += pool;
  }

  const double level = level_for(cases_, trust, gaps.size());
  const double tolerance = std::max(tolerance_, to_double(cases_.reference.mean_tolerance.slack())) + trust.slack;
  bool is_judged = false;
  std::uint64_t fullest = 0;
  for (const auto& [kind, pool] : gaps) {
    const auto [dropped, negative] = kind;
    // The gap's representable input has no error.
    const double share = 1 - std::ldexp(1, -dropped);
    const stats::Interval error = pool.fresh.error_interval(level);
    const double own_bias = to_double(cases_.reference.mean_bias(negative, dropped));
    const double due = to_double(mean_position(dropped)) + own_bias;
    const bool is_refuted =
        (trust.refuting & normal_groups) == normal_groups && log_p(pool.fresh, pool.all, tolerance / share) <= level;
    if (is_refuted) {
      const Sample sample{pool.fresh.ups, pool.fresh.draws, {due + share * error.low, due + share * error.high}};
      cases_.ledger.record_gap(
          cases_.ledger.measure_gap(locate_(pool.x).stretch, 0, to_fixed(due + share * pool.fresh.error()), sample));
    }
    if (!is_refuted && reach(error) >= passing_bound) continue;
    is_judged = true;
    if (pool.fresh.draws <= fullest) continue;
    fullest = pool.fresh.draws;
    cases_.sampled_bias = {.mean = own_bias + share * pool.fresh.error(),
                           .estimated = true,
                           .mean_interval = Bounds{own_bias + share * error.low, own_bias + share * error.high}};
  }
  return is_judged;
}

std::optional<RuledOut> DrawCounts::bound(const Trust& trust) {
  struct Quarter {
    UpCounts draws;
    std::uint64_t rows = 0;
    std::uint64_t untrusted = 0;
    /// Rows at the very ends of the gap say next to nothing, however many they are.
    std::uint64_t telling = 0;
  };
  std::array<Quarter, 4> quarters;
  const auto quarter_of = [&](double chance) -> Quarter& {
    return quarters.at(WordSpread::group_of(Region::normal, chance));
  };
  for (const auto& [key, pool] : pools_) {
    const auto [stretch, bin, parity] = std::bit_cast<Place>(key);
    Quarter& quarter = quarter_of(chance_in(bin));
    quarter.rows += pool.all.draws;
    quarter.telling += bin > 0 && bin < last_bin ? pool.all.draws : 0;
    if (is_trusted(trust.bounding, stretch, chance_in(bin))) {
      quarter.draws += pool.fresh;
    } else {
      quarter.untrusted += pool.all.draws;
    }
  }
  const std::uint64_t negligible = std::ranges::max(quarters, {}, &Quarter::telling).telling / 64;

  RuledOut ruled_out{"the mean of inputs in each quarter of the gap", 0, rows_};
  const auto add = [&](const UpCounts& draws, std::size_t intervals) {
    const double level = std::log(cases_.options.alpha / static_cast<double>(2 * intervals)) * trust.usual_copies;
    const double own = reach(draws.error_interval(level)) + trust.slack;
    return RuledOut{ruled_out.where, std::max(ruled_out.bias, own), std::min(ruled_out.draws, draws.draws)};
  };
  // Inputs that were all run with the same seeds are bounded one by one.
  for (const auto& [x, input] : inputs_) {
    if (input.reusing.draws < 1024 || add(input.larger(), inputs_.size()).bias >= passing_bound) continue;
    ruled_out = add(input.larger(), inputs_.size());
    quarter_of(input.pool.all.due / static_cast<double>(input.pool.all.draws)).rows -= input.pool.all.draws;
  }
  for (const Quarter& quarter : quarters) {
    // A few rows elsewhere in the gap do not undo a bound.
    if (quarter.rows <= negligible) continue;
    if (quarter.untrusted > negligible) return std::nullopt;
    ruled_out = add(quarter.draws, quarters.size());
  }
  return ruled_out;
}

bool DrawCounts::narrow() {
  constexpr std::size_t most = 512;
  constexpr double unlikely = 20;
  // Rules differ at single inputs.
  if (has_blurs_) return false;
  bool is_narrowed = false;
  for (const Region region : rounded_regions) {
    std::vector<std::pair<Probe, UpCounts>> heavy;
    for (const auto& [x, input] : inputs_) {
      if (input.larger().draws < 64) continue;
      const Probe& probe = locate_(x);
      if (cases_.cast.of(probe).region == region && !cases_.ledger[probe.stretch].stray)
        heavy.emplace_back(probe, input.larger());
    }
    if (heavy.size() < 3) continue;
    std::ranges::sort(heavy, std::greater(), [](const auto& one) { return std::pair(one.second.draws, one.first.x); });
    heavy.resize(std::min(heavy.size(), most));

    std::vector<double> surprises;
    for (const Behaviour& behaviour : cases_.behaviours) {
      double& sum = surprises.emplace_back(0);
      for (const auto& [probe, tally] : heavy) {
        const double chance = std::min(1.0, to_double(behaviour.probability(cases_.cast.of(probe), probe.index)));
        const double own =
            stats::surprise(tally.ups, tally.draws, {std::max(chance - 0x1p-16, 0.0), std::min(chance + 0x1p-16, 1.0)});
        if (sum += own; own > unlikely) sum = INFINITY;
        if (std::isinf(sum)) break;
      }
    }
    // Each input adds about a half, under the true behaviour.
    const double most_surprise = std::min(std::ranges::min(surprises), static_cast<double>(heavy.size())) + unlikely;
    for (const std::size_t stretch : cases_.inexact(region)) {
      cases_.ledger.narrow(
          stretch, [&](const Behaviour& one) { return surprises[&one - cases_.behaviours.data()] <= most_surprise; });
    }
    is_narrowed = is_narrowed || region == Region::normal;
  }
  return is_narrowed;
}

bool DrawCounts::blame_the_input_alone() {
  // For each gap: its least input that always goes up, and its greatest that never does.
  std::map<std::pair<std::size_t, std::uint64_t>, std::array<std::optional<Probe>, 2>> gaps;
  double luck = 0;
  for (const auto& [x, input] : inputs_) {
    const UpCounts& tally = input.pool.fresh;
    if (tally.draws < 16) continue;
    const Probe& probe = locate_(x);
    if (cases_.ledger[probe.stretch].stray) continue;
    if (input.pool.all.ups % input.pool.all.draws != 0) return false;
    const double chance = tally.due / static_cast<double>(tally.draws);
    luck +=
        std::min(0.0, std::numbers::ln2 + static_cast<double>(tally.draws) *
                                              std::log(std::max(chance, 1 - chance) + tolerance_ + tally.mean_doubt()));
    auto& kept = gaps[{probe.stretch, cases_.cast.of(probe).gap_of(probe.index)}].at(tally.ups == 0 ? 1 : 0);
    if (!kept || (tally.ups == 0) == (probe.index > kept->index)) kept = probe;
  }
  if (luck > cases_.card.alarms.spend()) return false;
  for (const auto& [gap, ends] : gaps) {
    const auto& [always, never] = ends;
    if (!always || !never || always->index > never->index) continue;
    Finding finding{.cause = Cause("keyed-by-input"),
                    .message = "the kernel's draws depend on the input alone, so that each input has one result",
                    .witness = witness_of(cases_, *always),
                    .expected = "each call should draw afresh",
                    .observed = fmt::format("{} goes up in all of {} rows, and the larger {} in none of {}",
                                            name_input(cases_, *always), count_text(inputs_[always->x].pool.all.draws),
                                            name_input(cases_, *never), count_text(inputs_[never->x].pool.all.draws))};
    if (const std::uint64_t line = inputs_[always->x].pool.line; line != 0) finding.witness->line = line;
    cases_.card[CheckId::streams].findings.push_back(std::move(finding));
    return true;
  }
  return false;
}

}  // namespace sraudit
