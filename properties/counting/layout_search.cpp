#include <sraudit/properties/counting/layout_search.hpp>

#include <numbers>
#include <numeric>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/counting/thresholds.hpp>

namespace sraudit {
namespace {

using SharedLayout = std::shared_ptr<const Layout>;

/// Positions with many bits set, so that every bit of a word takes part.
constexpr std::array trial_positions{0.8333333333333333, 0.3141592653589793, std::numbers::egamma, 0.9999999999999999};
constexpr std::size_t trials = trial_positions.size();

enum class Fit { refuted, untested, holds };

class LayoutSearch {
 public:
  explicit LayoutSearch(Prober& prober) : prober_(prober), word_bits_(prober.signature.randomness.bits) {}

  /// How a layout fares on each of the groups.
  std::vector<Fit> try_on(const Layout& layout, std::span<const std::size_t> groups) {
    std::vector<Probe> probes;
    for (const std::size_t group : groups) std::ranges::copy(trial_probes(group), std::back_inserter(probes));
    const std::vector<Count> counts = count_by_layout(prober_, probes, layout);
    std::vector<Fit> fits;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const auto own = std::span(counts).subspan(i * trials, trials);
      const bool regular = std::ranges::all_of(own, &Count::regular);
      fits.push_back(!regular ? Fit::refuted : std::ranges::any_of(own, &Count::anchored) ? Fit::holds : Fit::untested);
    }
    return fits;
  }

  /// A layout that holds on the group, trying the cheap guesses first.
  SharedLayout find(std::size_t group) {
    std::vector<SharedLayout> guesses;
    if (const Layout* declared = prober_.cases.declared_layout(prober_.cases.groups[group].negative))
      guesses.push_back(std::make_shared<Layout>(*declared));
    for (const SharedLayout& known : known_) guesses.push_back(std::make_shared<Layout>(known->inverted()));
    if (auto found = first_holding(group, guesses)) return found;

    const auto gap = prober_.cases.gap_for(group);
    if (auto found = first_holding(group, gap ? from_profiles(*gap) : guesses)) return found;
    if (auto found = first_holding(group, fields())) return found;
    const std::uint64_t table_cost = shift_down(prober_.remaining() / 256, word_bits_);
    if (!gap || table_cost == 0 || word_bits_ > 20 || tables_ == 4 || !varies_) return nullptr;
    ++tables_;
    return first_holding(group, {table(*gap)});
  }

  /// For a group whose trial inputs always go the same way.
  SharedLayout fallback() { return known_.empty() ? fields().front() : known_.front(); }

 private:
  std::array<Probe, trials> trial_probes(std::size_t group) const {
    const Bounds reach = prober_.cases.groups[group].reach;
    std::array<Probe, trials> probes;
    std::ranges::transform(trial_positions, probes.begin(), [&](double share) {
      return prober_.cases.near(group, reach[0] + share * (reach[1] - reach[0]));
    });
    return probes;
  }

  SharedLayout first_holding(std::size_t group, const std::vector<SharedLayout>& layouts) {
    // One call sorts out every layout whose extreme words do not go opposite ways.
    std::vector<Probe> probes;
    std::vector<std::uint64_t> words;
    const auto tried = trial_probes(group);
    for (const SharedLayout& layout : layouts) {
      for (const Probe& probe : tried) {
        probes.insert(probes.end(), 2, probe);
        words.insert(words.end(), {layout->word(0, ~std::uint64_t{0}), layout->word(layout->largest(), 0)});
      }
    }
    const std::vector<Outcome> outcomes = prober_.observe(probes, words);
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      bool rises = false;
      bool falls = false;
      for (std::size_t pair = i * trials; pair < (i + 1) * trials; ++pair) {
        const bool low_up = outcomes[2 * pair] == Outcome::up;
        const bool high_up = outcomes[2 * pair + 1] == Outcome::up;
        rises = rises || (high_up && !low_up);
        falls = falls || (low_up && !high_up);
      }
      varies_ = varies_ || rises || falls;
      if (rises && !falls && try_on(*layouts[i], {&group, 1}).front() == Fit::holds)
        return known_.emplace_back(layouts[i]);
    }
    return nullptr;
  }

  /// One-hot changes to a word move its threshold by each bit's weight, in the direction of its polarity.
  std::vector<SharedLayout> from_profiles(const Gap& gap) {
    std::vector<std::uint64_t> bases{0, low_mask(word_bits_)};
    if (!known_.empty()) bases.push_back(known_.front()->word(known_.front()->largest(), ~std::uint64_t{0}));
    FixedDraws draws;
    for (const std::uint64_t base : bases) {
      for (int bit = 0; bit <= word_bits_; ++bit)
        draws.words.push_back(bit == word_bits_ ? base : base ^ std::uint64_t{1} << bit);
    }
    draws.lanes = draws.words.size();
    const std::vector<std::uint64_t> thresholds = recover_thresholds(prober_, gap, draws);

    std::vector<SharedLayout> layouts;
    for (std::size_t i = 0; i < bases.size(); ++i) {
      const auto own = std::span(thresholds).subspan(i * (word_bits_ + 1), word_bits_ + 1);
      const auto weight = [&](int bit) { return std::max(own[bit], own.back()) - std::min(own[bit], own.back()); };
      std::vector<int> order;
      std::uint64_t flip = bases[i];
      for (int bit = word_bits_ - 1; bit >= 0; --bit) {
        if (weight(bit) != 0) order.push_back(bit);
        if (own[bit] > own.back()) flip ^= std::uint64_t{1} << bit;
      }
      std::ranges::stable_sort(order, std::greater(), weight);
      if (!order.empty()) layouts.push_back(std::make_shared<Layout>(word_bits_, std::move(order), flip));
    }
    // A bit that is too fine to move one word's threshold may still move another's.
    std::ranges::stable_sort(layouts, std::greater(), &Layout::bits);
    for (std::size_t i = 0, found = layouts.size(); i < found; ++i) {
      if (auto longer = extended(*layouts[i]))
        layouts.insert(layouts.begin() + static_cast<std::ptrdiff_t>(i++), longer), ++found;
    }
    return layouts;
  }

  /// The longest field that starts as the layout does. It serves inputs that drop more bits, too.
  SharedLayout extended(const Layout& layout) {
    for (const SharedLayout& field : fields()) {
      const int extra = field->bits() - layout.bits();
      const auto agrees = [&](std::uint64_t r) { return extra > 0 && field->integer(layout.word(r)) >> extra == r; };
      if (agrees(0) && agrees(layout.largest()) && agrees(mix(1) & layout.largest()) &&
          agrees(mix(2) & layout.largest()))
        return field;
    }
    return nullptr;
  }

  /// Every run of bits that reaches an end of the word, in both orders, going up on large, small or signed draws.
  const std::vector<SharedLayout>& fields() {
    if (!fields_.empty()) return fields_;
    const auto add = [&](int high, int low) {
      const std::uint64_t sign = std::uint64_t{1} << high;
      for (const std::uint64_t flip : {std::uint64_t{0}, ~std::uint64_t{0}, sign, ~sign}) {
        fields_.push_back(std::make_shared<Layout>(Layout::field(word_bits_, high, low, flip)));
      }
    };
    for (int high = word_bits_ - 1; high >= 0; --high) add(high, 0);
    for (int high = 0; high < word_bits_ - 1; ++high) add(high, word_bits_ - 1);
    return fields_;
  }

  /// Every word, in the order of its threshold.
  SharedLayout table(const Gap& gap) {
    FixedDraws draws{std::size_t{1} << word_bits_};
    draws.words.resize(draws.lanes);
    std::iota(draws.words.begin(), draws.words.end(), 0);
    const std::vector<std::uint64_t> thresholds = recover_thresholds(prober_, gap, draws);
    std::ranges::stable_sort(draws.words, std::greater(), [&](std::uint64_t word) { return thresholds[word]; });
    return std::make_shared<Layout>(word_bits_, std::move(draws.words));
  }

  Prober& prober_;
  int word_bits_;
  std::vector<SharedLayout> known_;
  std::vector<SharedLayout> fields_;
  int tables_ = 0;
  /// Some word made a difference.
  bool varies_ = false;
};

/// Whether even the group's last input is too near zero for one word to be its share.
bool is_negligible(const Prober& prober, std::size_t group) {
  return prober.cases.groups[group].depth > prober.signature.randomness.bits;
}

}  // namespace

std::vector<bool> find_layouts(Prober& prober, bool home_only) {
  std::vector<bool> tested(prober.cases.layouts.size());
  if (!prober.cases.home) return tested;
  std::vector<std::size_t> pending = home_only ? std::vector<std::size_t>{} : prober.cases.inexact();
  // Those with the most to tell come first: whole gaps, then the larger inputs next to zero.
  std::ranges::stable_sort(pending, {}, [&](std::size_t group) {
    return std::pair(prober.cases.groups[group].region, prober.cases.groups[group].depth.value_or(0));
  });
  const auto mirror = prober.cases.groups[*prober.cases.home].mirror;
  if (home_only && mirror) pending.push_back(*mirror);
  std::erase(pending, *prober.cases.home);
  pending.insert(pending.begin(), *prober.cases.home);

  LayoutSearch search(prober);
  // A group that no layout was put to the test on keeps the last one that it did not refute.
  std::vector<SharedLayout> untested(prober.cases.layouts.size());
  const auto spread = [&](const SharedLayout& layout) {
    const std::vector<Fit> fits = search.try_on(*layout, pending);
    for (std::size_t i = 0; i < pending.size(); ++i) {
      if (fits[i] == Fit::holds) prober.cases.layouts[pending[i]] = layout;
      if (fits[i] == Fit::untested && !untested[pending[i]]) untested[pending[i]] = layout;
    }
    std::erase_if(pending, [&](std::size_t group) {
      return prober.cases.layouts[group] || (untested[group] && is_negligible(prober, group));
    });
  };

  constexpr int most_failures = 8;
  for (int failures = 0; !pending.empty() && failures < most_failures;) {
    const std::size_t group = pending.front();
    if (const SharedLayout layout = is_negligible(prober, group) ? nullptr : search.find(group)) {
      prober.cases.layouts[group] = layout;
      std::erase(pending, group);
      spread(layout);
      continue;
    }
    if (group == *prober.cases.home) spread(search.fallback());
    if (group == *prober.cases.home && !untested[group] && !prober.cases.layouts[group]) {
      std::ranges::fill(prober.cases.layouts, nullptr);
      return tested;
    }
    failures += untested[group] ? 0 : 1;
    std::erase(pending, group);
  }
  for (std::size_t group = 0; group < untested.size(); ++group) {
    tested[group] = prober.cases.layouts[group] != nullptr;
    if (!tested[group]) prober.cases.layouts[group] = untested[group];
  }
  return tested;
}

}  // namespace sraudit
