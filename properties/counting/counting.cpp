#include <sraudit/properties/counting/counting.hpp>

#include <numbers>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

constexpr int side_checks = 12;

/// The probes of one count, with a word for each.
class Bisection {
 public:
  Bisection(Prober& prober, std::span<const Probe> probes, const Layout& layout)
      : counts(probes.size()),
        prober_(prober),
        probes_(probes),
        layout_(layout),
        words_(probes.size()),
        went_up_(probes.size()) {
    for (const Probe& probe : probes) {
      x_.push_back(probe.x);
      is_plain_ = is_plain_ && prober.cases.of(probe).in_range();
    }
  }

  /// Runs each probe on integer(i), and says whether it went up. A fixed noise fills the unused bits, or else a random
  /// one.
  template <class Integer>
  std::span<const std::uint8_t> run(Integer integer, std::optional<std::uint64_t> noise = {}) {
    const bool draws = !noise && layout_.unused() != 0;
    Random random(prober_.random.next());
    for (std::size_t i = 0; i < words_.size(); ++i)
      words_[i] = layout_.word(integer(i), draws ? random.next() : noise.value_or(0));
    const std::vector<Code> y = prober_.evaluate(x_, words_);
    for (std::size_t i = 0; i < y.size(); ++i) {
      const Probe& probe = probes_[i];
      // Which neighbor comes is a coin's toss, so nothing branches on it.
      const int differences = (y[i] != probe.down ? 1 : 0) + (y[i] != probe.up ? 1 : 0);
      went_up_[i] = y[i] != probe.down ? 1 : 0;
      if (is_plain_ && differences < 2) continue;
      const Outcome outcome = prober_.cases.see(probe, {words_[i]}, y[i]);
      went_up_[i] = outcome == Outcome::up ? 1 : 0;
      counts[i].astray = counts[i].astray || outcome == Outcome::stray;
    }
    return went_up_;
  }

  /// How many integers go down, counted from the bottom, or go up, counted from the top.
  std::vector<Wide> extent(bool from_top) {
    const std::uint64_t flip = from_top ? layout_.largest() : 0;
    std::vector<Wide> known(words_.size(), 0);
    for (int bit = layout_.bits() - 1; bit >= -1; --bit) {
      const std::uint64_t step = std::uint64_t{1} << std::max(bit, 0);
      const auto went_up = run([&](std::size_t i) { return static_cast<std::uint64_t>(known[i] + step - 1) ^ flip; });
      for (std::size_t i = 0; i < known.size(); ++i) known[i] += Wide{step} * (went_up[i] ^ (from_top ? 0U : 1U));
    }
    return known;
  }

  std::vector<Count> counts;

 private:
  Prober& prober_;
  std::span<const Probe> probes_;
  const Layout& layout_;
  /// A result that is a neighbor then needs no entry in the ledger.
  bool is_plain_ = prober_.cases.declared_layout(false) == nullptr;
  std::vector<Code> x_;
  std::vector<std::uint64_t> words_;
  std::vector<std::uint8_t> went_up_;
};

std::vector<Count> bisect(Prober& prober, std::span<const Probe> probes, const Layout& layout) {
  Bisection bisection(prober, probes, layout);
  const std::vector<Wide> downs = bisection.extent(false);
  const std::vector<Wide> ups = bisection.extent(true);
  std::vector<Count>& counts = bisection.counts;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    counts[i].up = fixed_share(ups[i], layout.bits());
    counts[i].regular = downs[i] + ups[i] == Wide{1} << layout.bits();
  }

  std::vector<std::uint64_t> tried(probes.size());
  for (int check = 0; check < side_checks; ++check) {
    // Both sides of the threshold and both extremes, with the unused bits all clear and all set; then at random.
    const auto integer = [&](std::size_t i) {
      const auto threshold = static_cast<std::uint64_t>(downs[i]);
      const std::array chosen{threshold, threshold - 1, std::uint64_t{0}, layout.largest()};
      return tried[i] = (check < 8 ? chosen.at(check / 2) : prober.random.next()) & layout.largest();
    };
    const auto went_up =
        bisection.run(integer, check < 8 ? std::optional(check % 2 == 0 ? 0 : ~std::uint64_t{0}) : std::nullopt);
    for (std::size_t i = 0; i < probes.size(); ++i) {
      counts[i].regular = counts[i].regular && (went_up[i] != 0) == (tried[i] >= downs[i]);
    }
  }
  return counts;
}

}  // namespace

std::uint64_t cost_by_layout(const Layout& layout) { return 2 * (layout.bits() + 1) + side_checks; }

std::vector<Count> count_by_layout(Prober& prober, std::span<const Probe> probes, const Layout& layout) {
  // So many probes stay in the cache through all their calls, unless each call is dear.
  const std::size_t at_once = prober.kernel.is_interpreted() ? Prober::call_length : 4096;
  std::vector<Count> counts;
  counts.reserve(probes.size());
  for (std::size_t first = 0; first < probes.size(); first += at_once) {
    const auto part = probes.subspan(first, std::min(at_once, probes.size() - first));
    std::ranges::copy(bisect(prober, part, layout), std::back_inserter(counts));
  }
  return counts;
}

Count count_every_word(Prober& prober, const Probe& probe) {
  const int bits = prober.signature.randomness.bits;
  const std::uint64_t words = std::uint64_t{1} << bits;
  const std::size_t size = std::min<std::uint64_t>(words, Prober::call_length);
  const Call call = prober.runner.prepare(Runner::padded(size));
  prober.fill(call, 0, call.size, probe.x);
  simd::fill(call.words, call.size, 0);
  Count count;
  std::uint64_t ups = 0;
  for (std::uint64_t first = 0; first < words; first += size) {
    simd::fill(call.words, size, first, 1);
    prober.run(call);
    const std::size_t up = probe.up == probe.down ? 0 : simd::count(call.y(), size, probe.up);
    ups += up;
    if (up + simd::count(call.y(), size, probe.down) == size) continue;
    for (std::size_t i = 0; i < size; ++i) {
      const Code y = call.y().get(i);
      const Outcome outcome = prober.cases.note(probe, {first + i}, y);
      count.astray = count.astray || outcome == Outcome::stray;
      ups += outcome == Outcome::up && y != probe.up ? 1 : 0;
    }
  }
  count.up = fixed_share(ups, bits);
  return count;
}

std::optional<Measurement> cross_check(Prober& prober, const Probe& probe, const Layout& layout, Fixed up,
                                       std::uint64_t draws) {
  const Wide downs = static_cast<Wide>(certain - up) >> (fixed_bits - layout.bits());
  std::uint64_t more = 0;
  std::uint64_t fewer = 0;
  std::uint64_t ups = 0;
  for (std::uint64_t done = 0; done < draws; done += Prober::call_length) {
    const std::size_t size = std::min<std::uint64_t>(draws - done, Prober::call_length);
    std::vector<std::uint64_t> words(size);
    std::vector<bool> predicted(size);
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint64_t r = prober.random.next() & layout.largest();
      words[i] = layout.word(r, prober.random.next());
      predicted[i] = r >= downs;
    }
    const std::vector<Code> y = prober.evaluate(std::vector<Code>(size, probe.x), words);
    for (std::size_t i = 0; i < size; ++i) {
      const bool went_up = prober.cases.note(probe, {words[i]}, y[i]) == Outcome::up;
      ups += went_up ? 1 : 0;
      if (went_up != predicted[i]) ++(went_up ? more : fewer);
    }
  }
  if (more + fewer == 0) return std::nullopt;
  const double level = prober.card.alarms.spend() - std::numbers::ln2;
  const stats::Interval gained = stats::clopper_pearson(more, draws, level);
  const stats::Interval lost = stats::clopper_pearson(fewer, draws, level);
  const double base = to_double(up);
  const double corrected = base + (static_cast<double>(more) - static_cast<double>(fewer)) / static_cast<double>(draws);
  const stats::Interval interval{std::max(0.0, base + gained.low - lost.high),
                                 std::min(1.0, base + gained.high - lost.low)};
  return prober.cases.measure(probe, false, to_fixed(std::clamp(corrected, 0.0, 1.0)), Sample{ups, draws, interval});
}

}  // namespace sraudit
