#include <sraudit/properties/dependence/outcomes.hpp>

#include <cmath>
#include <cstring>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

constexpr std::size_t most_words = Workspace::longest_call / 64 + 2;

/// The mask of the positions whose bit `bit` equals `phase`, or of all positions.
const std::uint64_t* positions(int bit = -1, int phase = 0) {
  thread_local std::map<std::pair<int, int>, std::vector<std::uint64_t>> masks;
  std::vector<std::uint64_t>& mask = masks[{bit, phase}];
  if (!mask.empty()) return mask.data();
  std::uint64_t within_word = 0;
  for (int i = 0; i < 64; ++i) within_word |= std::uint64_t{bit < 0 || bit >= 6 || (i >> bit & 1) == phase} << i;
  for (std::size_t word = 0; word < most_words; ++word)
    mask.push_back(bit < 6 || static_cast<int>(word >> (bit - 6) & 1) == phase ? within_word : 0);
  return mask.data();
}

stats::PairCounts table(const Outcomes& left, const Outcomes& right, std::size_t lag, const std::uint64_t* mask,
                        std::size_t most = most_words) {
  const std::size_t words = std::min(most, std::min(left.size(), right.size() - std::min(lag, right.size())) / 64);
  if (words == 0) return {};
  const std::uint64_t* all = positions();
  const std::uint64_t* moved = right.data() + lag / 64;
  const auto shift = static_cast<int>(lag % 64);
  return {simd::common_bits(all, mask, all, 0, words), simd::common_bits(left.data(), mask, all, 0, words),
          simd::common_bits(all, mask, moved, shift, words), simd::common_bits(left.data(), mask, moved, shift, words)};
}

}  // namespace

Outcomes Outcomes::draw(Prober& prober, const Pattern& pattern, std::size_t length, std::optional<std::uint64_t> seed,
                        std::uint64_t offset) {
  length = prober.allowed(length);
  Call call = prober.runner.prepare(length, pattern.shift);
  call.offset = offset;
  if (pattern.odd.x == pattern.even.x) {
    prober.fill(call, 0, length, pattern.even.x);
  } else {
    const std::array pair{pattern.even.x, pattern.odd.x};
    prober.cases.load(call, std::span<const Code>(pair).first(std::min<std::size_t>(length, 2)));
    for (const Column operand : call.operands) {
      for (std::size_t done = 2; done < length && operand.width != 0; done *= 2)
        std::memcpy(operand.data + done * operand.width, operand.data, std::min(done, length - done) * operand.width);
    }
  }
  if (seed) {
    call.seed = *seed;
  } else {
    prober.randomize(call);
  }
  prober.run(call);

  Outcomes outcomes(length);
  simd::mark(call.y(), length, pattern.even.up, outcomes.words_.data());
  if (pattern.odd.up == pattern.even.up) return outcomes;
  Outcomes odd(length);
  simd::mark(call.y(), length, pattern.odd.up, odd.words_.data());
  constexpr std::uint64_t evens = 0x5555555555555555;
  std::ranges::transform(outcomes.words_, odd.words_, outcomes.words_.begin(),
                         [](std::uint64_t one, std::uint64_t other) { return (one & evens) | (other & ~evens); });
  return outcomes;
}

void Outcomes::mark(Column y, std::size_t first, std::size_t count, Code up) {
  simd::mark(y.from(static_cast<std::ptrdiff_t>(first)), count, up, &words_[first / 64]);
}

Outcomes Outcomes::slice(std::size_t first, std::size_t count, std::size_t step) const {
  Outcomes part(count);
  for (std::size_t i = 0; i < count; ++i) part.words_[i / 64] |= std::uint64_t{(*this)[first + i * step]} << i % 64;
  return part;
}

Outcomes Outcomes::spread(std::size_t block) const {
  Outcomes all(size_ + size_ / block);
  for (std::size_t from = 0, to = 0, left = block; from < size_;) {
    const std::size_t count = std::min({left, size_ - from, std::size_t{64}});
    const std::uint64_t bits = window(from) & low_mask(static_cast<int>(count));
    all.words_[to / 64] |= bits << to % 64;
    all.words_[to / 64 + 1] |= bits >> 1 >> (63 - to % 64);
    from += count, to += count, left -= count;
    if (left == 0) left = block, ++to;
  }
  return all;
}

std::uint64_t Outcomes::ups() const { return simd::common_bits(data(), data(), data(), 0, words_.size() - 1); }

stats::PairCounts pair_up(const Outcomes& left, const Outcomes& right, std::ptrdiff_t lag) {
  if (lag >= 0) return table(left, right, lag, positions());
  stats::PairCounts counts = table(right, left, -lag, positions());
  std::swap(counts.first, counts.second);
  return counts;
}

stats::PairCounts pair_up_within(const Outcomes& call, std::size_t lag, int phase) {
  return table(call, call, lag, positions(std::countr_zero(lag), phase));
}

Pieces::Pieces(Prober& prober, const Pattern& pattern, std::size_t length) {
  const std::size_t count = prober.population() ? 1 : length / prober.allowed(length);
  while (calls_.size() < count) calls_.push_back(Outcomes::draw(prober, pattern, length));
}

stats::PairCounts Pieces::pairs(std::size_t lag, int phase) const {
  stats::PairCounts all{};
  for (const Outcomes& call : calls_) all += pair_up_within(call, lag, phase);
  return all;
}

double correlation(const stats::PairCounts& counts) {
  const auto pairs = static_cast<double>(counts.pairs);
  const auto first = static_cast<double>(counts.first);
  const auto second = static_cast<double>(counts.second);
  const double spread = std::sqrt(first * (pairs - first) * second * (pairs - second));
  return spread == 0 ? 0 : (static_cast<double>(counts.both) * pairs - first * second) / spread;
}

std::size_t most_correlated_lag(const Outcomes& left, const Outcomes& right, std::size_t least, std::size_t most) {
  constexpr std::size_t words = 24;
  if (std::min(left.size(), right.size()) <= 64 * words) return least;
  const double expected = static_cast<double>(table(left, left, 0, positions(), words).first * right.ups()) /
                          static_cast<double>(right.size());
  std::pair<double, std::size_t> best{0, least};
  for (std::size_t lag = least; lag <= std::min(most, right.size() - 64 * words); ++lag) {
    const auto both =
        simd::common_bits(left.data(), left.data(), right.data() + lag / 64, static_cast<int>(lag % 64), words);
    if (const double off = std::abs(static_cast<double>(both) - expected); off > best.first) best = {off, lag};
  }
  return best.second;
}

bool is_confirmed(Prober& prober, const std::function<double()>& log_p_of_repeat) {
  const double level = prober.card.alarms.spend();
  int rejected = 0;
  for (int repeat = 0; rejected < 3 && repeat - rejected < 2; ++repeat) {
    const std::uint64_t before = prober.evaluations();
    const double log_p = log_p_of_repeat();
    rejected += log_p <= level * prober.independence().sharers(prober.evaluations() - before) ? 1 : 0;
  }
  return rejected == 3;
}

}  // namespace sraudit
