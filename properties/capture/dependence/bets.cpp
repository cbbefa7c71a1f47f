#include <sraudit/properties/capture/dependence/bets.hpp>

#include <cmath>
#include <utility>

namespace sraudit {
namespace {

using Span = CapturedCalls::Span;
using Kind = Bet::Kind;

/// Pairs that must be looked up one by one are taken from the start of a call.
constexpr std::size_t most_scattered = 1024;

/// Sums in eight lanes, which the compiler may turn into vectors without reordering anything.
stats::Wager bet_along(const float* stakes, const float* residuals, const float* variances, std::size_t size) {
  constexpr std::size_t width = 8;
  constexpr std::size_t chunk = 1024;
  stats::Wager wager;
  std::size_t i = 0;
  while (size - i >= width) {
    std::array<float, width> won{};
    std::array<float, width> variance{};
    std::array<float, width> staked{};
    for (const std::size_t end = i + std::min(chunk, (size - i) / width * width); i < end; i += width) {
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < width; ++lane) {
        const float stake = stakes[i + lane];
        won[lane] += stake * residuals[i + lane];
        variance[lane] += stake * stake * variances[i + lane];
        staked[lane] += std::abs(stake);
      }
    }
    for (std::size_t lane = 0; lane < width; ++lane) wager += {won[lane], variance[lane], staked[lane]};
  }
  for (; i < size; ++i) wager.bet(stakes[i], residuals[i], variances[i]);
  return wager;
}

/// In one bet each element is the later of a pair at most once, and its partner comes before it in some order of all
/// elements. That makes the bet a martingale.
class DependenceTests {
 public:
  DependenceTests(const CapturedCalls& calls, const Residuals& residuals) : calls_(calls), residuals_(residuals) {}

  /// The bets on a few calls count as one, of which the best was picked.
  std::vector<Bet> take() {
    for (Bet& bet : nearby_bets_) bet.log_choices = std::log(static_cast<double>(nearby_bets_.size() + 1));
    keep(nearby_bets_);
    return std::move(bets_);
  }

  void on_lags(std::span<const std::uint64_t> strides) {
    std::vector<std::uint64_t> lags{5, 7, 9, 10, 11, 13, 14, 15, 17, 31, 33, 100, 1000, 10000};
    for (std::uint64_t power = 1; power < calls_.elements().size(); power *= 2) {
      lags.insert(lags.end(), {power, 3 * power});
      for (const std::uint64_t stride : strides) {
        if (stride > 1) lags.insert(lags.end(), {stride * power, stride - 1, stride + 1});
      }
    }
    std::ranges::sort(lags);
    lags.erase(std::ranges::unique(lags).begin(), lags.end());
    std::vector<Bet> own;
    Nearby nearby;
    for (const std::uint64_t lag : lags) own.insert(own.end(), strata, Bet{Kind::lag, lag});
    for (const Span& call : calls_.calls()) {
      const std::uint64_t reach = index_of(call.end() - 1) - index_of(call.first);
      const std::size_t stratum = reach == 0 ? 0 : stratum_of(call);
      for (std::uint32_t first = call.first; first < call.end() && reach > 0; first += longest_part) {
        const Span part{first, std::min(longest_part, call.end() - first), call.is_dense};
        for (std::size_t i = 0; i < lags.size() && lags[i] <= reach; ++i) {
          Bet bet{Kind::lag, lags[i]};
          shifted(bet, part, call, static_cast<std::int64_t>(lags[i]));
          join(own[i * strata + stratum], bet);
          nearby.add(i, bet);
        }
        keep_when_full(nearby, part.size);
      }
    }
    keep_strata(own);
  }

  /// Stakes the mean of the residuals so far, of a call or of one of its binades, on the next of them.
  void on_means(Kind kind, std::span<const Span> calls) {
    /// The sum is of the latest call, and the bet over all of them.
    struct Group {
      const Span* call = nullptr;
      double size = 0;
      double sum = 0;
      std::size_t first = 0;
      Bet bet;
    };
    std::vector<Group> groups(kind == Kind::binade ? 1 << 12 : 1, {.bet = {kind}});
    std::vector<Bet> own(strata, Bet{kind});
    Nearby nearby;
    for (const Span& call : calls) {
      Bet bet{kind};
      for (std::size_t i = call.first; i < call.end(); ++i) {
        if (residuals_.variance[i] == 0) continue;
        Group& group = groups[residuals_.binade[i] & (groups.size() - 1)];
        if (group.call != &call) group = {&call, 0, 0, i, group.bet};
        Bet next{.kind = kind, .element = i, .partner = group.first};
        next.wager.bet(group.sum / ++group.size, residuals_.residual[i], residuals_.variance[i]);
        group.sum += residuals_.residual[i];
        join(bet, next), join(group.bet, next);
      }
      join(own[stratum_of(call)], bet);
      nearby.add(0, bet);
      keep_when_full(nearby, call.size);
    }
    keep_strata(own);
    for (const Group& group : groups) {
      if (group.call != nullptr) keep({&group.bet, 1});
    }
  }

  void on_slots(std::uint64_t lanes) {
    // For each slot, its bets with each earlier one.
    std::vector<std::vector<Bet>> own(lanes);
    for (std::uint64_t second = 1; second < lanes; ++second) {
      for (std::uint64_t first = 0; first < second; ++first)
        own[second].insert(own[second].end(), strata, Bet{Kind::slots, first, second});
    }
    for (const Span& call : calls_.calls()) {
      for (std::size_t i = call.first; i < call.end(); ++i) {
        const std::uint64_t second = index_of(i) % lanes;
        const std::uint64_t start = index_of(i) - second;
        const std::size_t stratum = stratum_of(residuals_.chance[i], residuals_.is_small[i]);
        for (std::size_t after = i; after > call.first && index_of(after - 1) >= start; --after)
          pair(own[second][(index_of(after - 1) - start) * strata + stratum], i, after - 1);
      }
    }
    for (const std::vector<Bet>& bets : own) keep_strata(bets);
  }

  /// Each set of places has two bets: on going up, and on going to the nearer neighbor.
  void on_places() {
    constexpr std::uint64_t period = 1024;
    constexpr std::array<std::uint64_t, 6> vectors{4, 8, 16, 32, 64, 128};
    using Both = std::array<Bet, 2>;
    const auto both = [](Kind kind, std::uint64_t amount, std::uint64_t other = 0) {
      return Both{Bet{kind, amount, other}, Bet{kind, amount, other}};
    };
    std::vector<Both> residues;
    std::vector<Both> others;
    residues.reserve(period);
    others.reserve(vectors.size() + 66);
    for (std::uint64_t residue = 0; residue < period; ++residue)
      residues.push_back(both(Kind::residue, period, residue));
    for (const std::uint64_t size : vectors) others.push_back(both(Kind::tail, size));
    others.push_back(both(Kind::last, 0));
    for (std::uint64_t bits = 0; bits <= 64; ++bits) others.push_back(both(Kind::magnitude, bits));

    for (const Span& call : calls_.calls()) {
      const std::uint64_t length = index_of(call.end() - 1) + 1;
      for (std::size_t i = call.first; i < call.end(); ++i) {
        if (residuals_.variance[i] == 0) continue;
        const auto stake = [&](Both& on) {
          if (on[0].wager.staked == 0) on[0].element = on[1].element = i;
          on[0].wager.bet(1, residuals_.residual[i], residuals_.variance[i]);
          on[1].wager.bet(residuals_.chance[i] > 0.5 ? 1 : -1, residuals_.residual[i], residuals_.variance[i]);
        };
        const std::uint64_t index = index_of(i);
        stake(residues[index % period]);
        stake(others[vectors.size() + 1 + std::bit_width(index)]);
        if (length - index >= vectors.back()) continue;
        for (std::size_t size = 0; size < vectors.size(); ++size) {
          if (index >= (length & ~(vectors.at(size) - 1))) stake(others[size]);
        }
        if (index + 1 == length) stake(others[vectors.size()]);
      }
    }

    for (const Both& two : others) keep(two);
    for (std::uint64_t modulus = period; modulus >= 2; modulus /= 2) {
      for (std::uint64_t residue = 0; residue < modulus; ++residue) {
        for (Bet& bet : residues[residue]) bet.amount = modulus;
        keep(residues[residue]);
        for (std::size_t side = 0; side < 2 && residue >= modulus / 2; ++side)
          join(residues[residue - modulus / 2].at(side), residues[residue].at(side));
      }
    }
  }

  void on_call_order() {
    const auto calls = calls_.calls();
    for (std::size_t step = 1; step < calls.size() && step <= 4096; step = step < 4 ? step + 1 : 2 * step) {
      std::vector<Bet> own(step == 1 ? pairings * strata : 1, Bet{Kind::next_call, step});
      for (std::size_t i = step; i < calls.size(); ++i) {
        if (step == 1) {
          in_every_way(own, stratum_of(calls[i]), strata, calls[i], calls[i - 1], 0);
        } else {
          shifted(own[0], calls[i], calls[i - step], 0);
        }
      }
      step == 1 ? keep_strata(own) : keep(own);
    }
    std::vector<Bet> places(positions, Bet{Kind::next_call, 1});
    Nearby nearby;
    for (std::size_t i = 1; i < calls.size(); ++i) {
      by_position(places, calls[i], calls[i - 1]);
      Bet bet{Kind::next_call, 1};
      shifted(bet, calls[i], calls[i - 1], 0);
      nearby.add(0, bet);
      keep_when_full(nearby, calls[i].size);
    }
    keep(places);
  }

  void on_seeds(const Randomness& randomness) {
    constexpr std::size_t most_calls = 1 << 14;
    const auto calls = calls_.calls().first(std::min(calls_.calls().size(), most_calls));
    std::map<std::uint64_t, Span> by_seed;
    std::map<std::uint64_t, Bet> steps;
    for (const Span& call : calls) {
      const auto [first, is_new] = by_seed.try_emplace(calls_.front(call).seed, call);
      if (is_new) continue;
      const std::uint64_t one = calls_.front(call).offset;
      const std::uint64_t other = calls_.front(first->second).offset;
      const std::uint64_t bit = std::bit_width((std::max(one, other) - std::min(one, other)) / 2);
      shifted(steps.try_emplace(bit, Bet{Kind::offset_step, bit}).first->second, call, first->second, 0);
    }
    for (const auto& [bit, bet] : steps) keep({&bet, 1});

    const auto on_pairs = [&](const Bet& kind, auto partner_of) {
      std::vector<Bet> own(pairings, kind);
      for (auto one = by_seed.begin(); one != by_seed.end(); ++one) {
        if (const auto other = partner_of(one); other != by_seed.end())
          in_every_way(own, 0, 1, one->second, other->second, one->first - other->first);
      }
      keep(own);
    };
    on_pairs({Kind::next_seed}, [&](auto one) {
      return one != by_seed.begin() && one->first - std::prev(one)->first <= 4096 ? std::prev(one) : by_seed.end();
    });
    std::vector<Bet> places(positions, Bet{Kind::next_seed});
    for (const auto& [seed, call] : by_seed) {
      if (const auto before = by_seed.find(seed - 1); seed > 0 && before != by_seed.end())
        by_position(places, call, before->second);
    }
    keep(places);
    for (std::uint64_t bit = 0; bit < static_cast<std::uint64_t>(randomness.bits); ++bit) {
      on_pairs({Kind::seed_bit, bit}, [&](auto one) {
        return (one->first >> bit & 1) != 0 ? by_seed.find(one->first ^ std::uint64_t{1} << bit) : by_seed.end();
      });
    }
  }

 private:
  /// Dependence can show at one probability and not at another, or on one path only, so calls are told apart by both.
  static constexpr std::size_t strata = 10;
  static constexpr std::array<std::int64_t, 9> shifts{0, 1, -1, 2, -2, 3, -3, 4, -4};
  static constexpr std::array<std::uint64_t, 4> masks{1, 2, 3, 7};
  static constexpr std::size_t pairings = shifts.size() + masks.size() + 5;

  static constexpr std::size_t positions = 64;
  static constexpr std::uint32_t longest_part = 4096;

  /// Bets on a few calls that follow each other, or on a part of a long one. Among all rows, a fault of theirs drowns.
  struct Nearby {
    std::vector<Bet> bets;
    std::size_t elements = 0;

    /// Bets are numbered from 0, and first come in that order.
    void add(std::size_t number, const Bet& part) {
      number < bets.size() ? join(bets[number], part) : bets.push_back(part);
    }
  };

  void keep_when_full(Nearby& nearby, std::size_t more_elements) {
    if (nearby.elements += more_elements; nearby.elements < 512) return;
    nearby_bets_.insert(nearby_bets_.end(), nearby.bets.begin(), nearby.bets.end());
    nearby = {};
  }

  std::uint64_t index_of(std::size_t element) const { return calls_.elements()[element].index; }

  static std::size_t stratum_of(double chance, bool is_small) {
    constexpr std::array edges{1 / 16.0, 3 / 8.0, 5 / 8.0, 15 / 16.0};
    return (is_small ? strata / 2 : 0) + std::ranges::count_if(edges, [&](double edge) { return chance > edge; });
  }

  std::size_t stratum_of(const Span& call) const {
    const std::size_t size = std::min<std::size_t>(call.size, 256);
    double chance = 0;
    std::size_t small = 0;
    for (std::size_t i = call.first; i < call.first + size; ++i)
      chance += residuals_.chance[i], small += residuals_.is_small[i] ? 1 : 0;
    return stratum_of(chance / static_cast<double>(size), 2 * small > size);
  }

  static void join(Bet& all, const Bet& part) {
    if (all.wager.variance == 0 && part.wager.variance > 0) all.element = part.element, all.partner = part.partner;
    all.wager += part.wager;
  }

  void keep(std::span<const Bet> own) { bets_.insert(bets_.end(), own.begin(), own.end()); }

  /// Keeps each stratum of each bet, and their sum.
  void keep_strata(std::span<const Bet> own) {
    keep(own);
    for (std::size_t first = 0; first < own.size(); first += strata) {
      Bet& all = bets_.emplace_back(own[first]);
      for (const Bet& part : own.subspan(first + 1, strata - 1)) join(all, part);
    }
  }

  void pair(Bet& bet, std::size_t later, std::size_t earlier) const {
    if (bet.wager.variance == 0) bet.element = later, bet.partner = earlier;
    bet.wager.bet(residuals_.residual[earlier], residuals_.residual[later], residuals_.variance[later]);
  }

  template <class IndexOf>
  void mapped(Bet& bet, const Span& later, const Span& earlier, std::size_t most, IndexOf partner_of) const {
    for (std::size_t i = later.first; i < later.first + std::min<std::size_t>(later.size, most); ++i) {
      if (const auto partner = calls_.find(earlier, partner_of(index_of(i)))) pair(bet, i, *partner);
    }
  }

  /// Pairs the later call's index i with the earlier one's i - shift.
  void shifted(Bet& bet, const Span& later, const Span& earlier, std::int64_t shift) const {
    if (!later.is_dense || !earlier.is_dense) return shifted_over_holes(bet, later, earlier, shift);
    const SignedWide lead = SignedWide{index_of(later.first)} - shift - index_of(earlier.first);
    const SignedWide size =
        std::min(later.size + std::min<SignedWide>(lead, 0), earlier.size - std::max<SignedWide>(lead, 0));
    if (size <= 0) return;
    const auto own = static_cast<std::size_t>(later.first - std::min<SignedWide>(lead, 0));
    const auto other = static_cast<std::size_t>(earlier.first + std::max<SignedWide>(lead, 0));
    along(bet, own, other, static_cast<std::size_t>(size));
  }

  void along(Bet& bet, std::size_t later, std::size_t earlier, std::size_t size) const {
    if (bet.wager.variance == 0) bet.element = later, bet.partner = earlier;
    bet.wager +=
        bet_along(&residuals_.residual[earlier], &residuals_.residual[later], &residuals_.variance[later], size);
  }

  /// The same for calls that lack some indices: walks along both, and takes unbroken pieces at once.
  void shifted_over_holes(Bet& bet, const Span& later, const Span& earlier, std::int64_t shift) const {
    constexpr std::size_t piece = 128;
    const auto is_unbroken = [&](std::size_t i, const Span& call) {
      return i + piece <= call.end() && index_of(i + piece - 1) - index_of(i) == piece - 1;
    };
    // Indices rise by one at least, so the one that is sought lies no further on than it is ahead.
    const auto skip = [&](std::size_t i, const Span& call, SignedWide ahead) {
      const auto rest =
          calls_.elements().subspan(i, static_cast<std::size_t>(std::min<SignedWide>(call.end() - i, ahead)));
      const auto is_behind = [&](const auto& element) { return element.index - index_of(i) < ahead; };
      return i + (std::ranges::partition_point(rest, is_behind) - rest.begin());
    };
    for (std::size_t own = later.first, other = earlier.first; own < later.end() && other < earlier.end();) {
      const SignedWide lead = SignedWide{index_of(own)} - shift - index_of(other);
      if (lead > 0) {
        other = skip(other, earlier, lead);
      } else if (lead < 0) {
        own = skip(own, later, -lead);
      } else if (is_unbroken(own, later) && is_unbroken(other, earlier)) {
        along(bet, own, other, piece);
        own += piece, other += piece;
      } else {
        pair(bet, own++, other++);
      }
    }
  }

  /// Where draws are linear in a seed or a counter, two calls agree at some positions and disagree at others.
  void by_position(std::span<Bet> own, const Span& later, const Span& earlier) const {
    for (std::size_t i = later.first; i < later.end() && index_of(i) < own.size(); ++i) {
      if (const auto partner = calls_.find(earlier, index_of(i))) pair(own[index_of(i)], i, *partner);
    }
  }

  /// The pairings by which a generator reuses draws: a counter that starts near the last one's start, that is xored
  /// with the seed, or that was advanced by too little.
  void in_every_way(std::span<Bet> own, std::size_t first, std::size_t stride, const Span& later, const Span& earlier,
                    std::uint64_t seed_step) const {
    std::size_t next = first;
    const auto bet = [&]() -> Bet& { return own[std::exchange(next, next + stride)]; };
    if (later.size == 1 && earlier.size == 1) return shifted(bet(), later, earlier, 0);
    for (const std::int64_t shift : shifts) shifted(bet(), later, earlier, shift);
    const auto xored = [&](std::uint64_t mask) {
      mapped(bet(), later, earlier, most_scattered / 4, [&](std::uint64_t index) { return index ^ mask; });
    };
    for (const std::uint64_t mask : masks) xored(mask);
    xored(calls_.front(later).seed ^ calls_.front(earlier).seed);
    shifted(bet(), later, earlier, static_cast<std::int64_t>(0 - seed_step));
    for (const std::int64_t share : {2, 4, 8}) shifted(bet(), later, earlier, -std::int64_t{earlier.size} / share);
  }

  const CapturedCalls& calls_;
  const Residuals& residuals_;
  std::vector<Bet> bets_;
  std::vector<Bet> nearby_bets_;
};

}  // namespace

std::vector<Bet> place_bets_on_lags(const CapturedCalls& calls, const Residuals& residuals, RowColumns columns) {
  DependenceTests book(calls, residuals);
  book.on_lags(columns.strides);
  return book.take();
}

std::vector<Bet> place_bets(const CapturedCalls& calls, const Residuals& residuals, const Signature& signature,
                            RowColumns columns) {
  DependenceTests book(calls, residuals);
  if (signature.randomness.has_words()) {
    book.on_slots(signature.shape.lanes);
    return book.take();
  }
  if (columns.index) book.on_lags(columns.strides), book.on_places();
  book.on_means(Kind::any_pair, calls.shuffled_calls());

  book.on_call_order();
  if (signature.randomness.has_seed()) book.on_seeds(signature.randomness);
  book.on_means(Kind::binade, calls.shuffled_calls());
  book.on_means(Kind::binade, calls.calls());
  return book.take();
}

}  // namespace sraudit
