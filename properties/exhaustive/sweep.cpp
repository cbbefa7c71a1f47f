#include <sraudit/properties/exhaustive/sweep.hpp>

#include <sraudit/properties/exhaustive/count_entry.hpp>
#include <sraudit/properties/exhaustive/pass.hpp>
#include <sraudit/properties/exhaustive/pass_meaning.hpp>
#include <sraudit/properties/run/scratch.hpp>
#include <sraudit/properties/run/simd.hpp>
#include <utility>

// A word's effect depends on an input's place in its gap, not on the gap. So the words for a tile of consecutive
// places are worked out once, and serve that tile in every gap of every stretch that drops the same bits.
namespace sraudit {
namespace {

constexpr std::size_t tile = 2048;
/// One tile in this many gets the later turns too.
constexpr std::uint64_t extra_every = 16;
constexpr std::size_t most_per_call = 4;

/// Stretches that can share their words.
struct Family {
  Prediction prediction;
  std::vector<std::size_t> stretches;
  /// The difference between the codes of consecutive results.
  Code result_step = 0;
  /// Words repeat after this many tiles.
  std::uint64_t period = 1;
  /// The tiles to run of each stretch, and how much of each.
  std::uint64_t quota = 0;
  std::size_t length = tile;
};

/// Tiles `first` to `first + count` of those that lie at one place in the period, in each stretch of a family.
struct Unit {
  const Family* family;
  std::uint64_t place;
  std::uint64_t first;
  std::uint64_t count;
  /// The tiles are a sample, so each stretch starts at its own.
  bool scattered;
  std::uint64_t seed;
};

std::uint64_t tiles_in(std::uint64_t inputs) { return (inputs - 1) / tile + 1; }

std::vector<Family> families_of(const CastSession& session, const Predictions& predictions,
                                std::optional<std::uint64_t> inputs) {
  const auto weight = [](const Stretch& in) -> std::uint64_t {
    return in.in_range() && in.dropped - in.significant < 24 ? 8 : 1;
  };
  std::uint64_t total_weight = 0;
  for (const auto& [stretch, prediction] : predictions) total_weight += weight(session.cast[stretch]);

  std::vector<Family> families;
  std::map<std::tuple<const Layout*, const Behaviour*, Code, int, std::uint64_t, int, bool, std::uint64_t>, std::size_t>
      index_of;
  for (const auto& [stretch, prediction] : predictions) {
    const Stretch& in = session.cast[stretch];
    const bool one_gap = !in.in_range() || in.gap_of(in.size - 1) == 0;
    const bool flat = prediction.layout == nullptr ||
                      prediction.counts(session, in, 0) == prediction.counts(session, in, in.size - 1);
    const bool by_sign = prediction.behaviour != nullptr
                             ? prediction.behaviour->rule.on_signed_values
                             : session.reference.rule && session.reference.rule->on_signed_values;
    const Code step = in.in_range() ? session.cast.gap_step(stretch) : 0;
    const std::uint64_t period = one_gap ? (flat ? 1 : tiles_in(in.size)) : tiles_in(std::uint64_t{1} << in.dropped);
    const auto [entry, added] =
        index_of.try_emplace({prediction.layout, prediction.behaviour, step, in.in_range() ? in.dropped : -1, in.offset,
                              in.significant, by_sign && in.negative, period},
                             families.size());
    if (added) families.push_back({prediction, {}, step, period});
    Family& family = families[entry->second];
    family.stretches.push_back(stretch);
    const std::uint64_t share = inputs ? std::min(in.size, *inputs / total_weight * weight(in)) : in.size;
    family.quota =
        std::max(family.quota, share == in.size ? tiles_in(share) : std::max<std::uint64_t>(share / tile, 1));
    if (share < std::min<std::uint64_t>(tile, in.size))
      family.length = Runner::padded(std::max<std::uint64_t>(share, 1));
  }
  return families;
}

std::vector<Unit> units_of(CastSession& session, const std::vector<Family>& families) {
  constexpr std::uint64_t tiles_per_unit = std::uint64_t{1} << 11;
  std::vector<Unit> units;
  for (const Family& family : families) {
    std::uint64_t tiles = 0;
    for (const std::size_t stretch : family.stretches) tiles = std::max(tiles, tiles_in(session.cast[stretch].size));
    const bool scattered = family.quota < tiles;
    const std::uint64_t places = std::min(family.period, family.quota);
    const std::uint64_t repeats = (family.quota + (scattered ? 0 : places - 1)) / places;
    const std::uint64_t at_once = std::max<std::uint64_t>(tiles_per_unit / family.stretches.size(), 1);
    for (std::uint64_t i = 0; i < places; ++i) {
      // One place from each of `places` equal parts of the period.
      const std::uint64_t part = family.period / places;
      const std::uint64_t place = i * part + session.random.below(part);
      for (std::uint64_t first = 0; first < repeats; first += at_once) {
        units.push_back({&family, place, first, std::min(at_once, repeats - first), scattered, session.random.next()});
      }
    }
  }
  return units;
}

/// Calls visit(stretch, index, size, turns) for each tile of a unit.
template <class Visit>
void each_tile(const CastSession& session, const Unit& unit, Visit visit) {
  const Family& family = *unit.family;
  std::uint64_t visited = unit.place;
  for (const std::size_t stretch : family.stretches) {
    const Stretch& in = session.cast[stretch];
    if (unit.place >= tiles_in(in.size)) continue;
    const std::uint64_t repeats = (tiles_in(in.size) - unit.place - 1) / family.period + 1;
    const std::uint64_t start = unit.scattered ? mix(unit.seed + stretch) % repeats : 0;
    for (std::uint64_t i = unit.first; i < std::min(unit.first + unit.count, repeats); ++i) {
      const std::uint64_t repeat = start + i < repeats ? start + i : start + i - repeats;
      const std::uint64_t index = (repeat * family.period + unit.place) * tile;
      const int turns = ++visited % extra_every == 0 ? Prediction::turns : Prediction::plain_turns;
      visit(stretch, index, std::min<std::uint64_t>(family.length, in.size - index), turns);
    }
  }
}

void describe(Digest& digest, const CastSession& session, std::span<const Family> families,
              std::span<const Unit> units) {
  digest.add(tile, extra_every, most_per_call, Mismatches::most);
  for (const Family& family : families) {
    digest.add(family.period, family.length, family.result_step);
    for (const std::size_t stretch : family.stretches) add_prediction(digest, session, stretch, family.prediction);
  }
  for (const Unit& unit : units) {
    digest.add(unit.family - families.data(), unit.place, unit.first, unit.count, unit.scattered);
    // After a kernel with its own draws has been sampled, no two runs need have the same seeds. Any serve as well.
    if (unit.scattered || session.signature.randomness.has_words()) digest.add(unit.seed);
  }
}

/// How many more integers go up on each inexact input of a gap than on the one before, where that is one number: when
/// the kernel has a random bit for every dropped one. Otherwise 0.
std::uint64_t slope_of(const Prediction& prediction, const Stretch& in) {
  const Behaviour* behaviour = prediction.behaviour;
  if (behaviour == nullptr || !in.inexact() || in.dropped > prediction.layout->bits()) return 0;
  const bool is_exact =
      behaviour->kind == Behaviour::Kind::ideal ||
      (behaviour->kind == Behaviour::Kind::rule && behaviour->rule.bits >= in.dropped && !behaviour->rule.inclusive);
  return is_exact ? std::uint64_t{1} << (prediction.layout->bits() - in.dropped) : 0;
}

class Sweeper final : public Worker {
 public:
  Sweeper(const CastSession& session, std::span<const Unit> units)
      : session_(session),
        units_(units),
        offsets_(session.signature.result_format().bytes(), Prediction::turns * tile) {
    for (std::size_t i = 0; i < tile; ++i) noise_[i] = mix(i + 1);
  }

  std::uint64_t run(Runner& runner, std::uint64_t number) override {
    const Unit& unit = units_[number];
    std::uint64_t cases = 0;
    int ready = 0;
    Random random(unit.seed);
    Call call = runner.prepare(tile);
    const Column words = call.words;
    each_tile(session_, unit, [&](std::size_t stretch, std::uint64_t index, std::size_t size, int turns) {
      for (; ready < turns; ++ready) choose_words(unit, ready, words.from(ready * stride), random);
      const Stretch& in = session_.cast[stretch];
      const Probe first = session_.cast.probe(stretch, index);
      call.size = Runner::padded(size);
      simd::fill(call.x(), size, first.x, in.step);
      if (size < call.size) simd::fill(call.x().from(static_cast<std::ptrdiff_t>(size)), call.size - size, first.x);
      for (int turn = 0; turn < turns; ++turn) {
        call.words = words.from(turn * stride);
        if (session_.signature.randomness.has_seed())
          call.seed = random.next() & low_mask(session_.signature.randomness.bits);
        runner.run(call);
        check(*unit.family, call, size, first, offsets_.column().from(turn * stride));
      }
      cases += size * turns;
    });
    return cases;
  }

  Observations take() override { return {.mismatches = std::exchange(result_, {})}; }

 private:
  struct Run {
    std::pair<Wide, Wide> counts;
    std::size_t end;
    /// How much the counts rise from each input to the next.
    std::uint64_t slope = 0;
  };

  static constexpr auto stride = static_cast<std::ptrdiff_t>(tile);

  /// Fills a turn's words, and the offset of each right result from the tile's first lower neighbor.
  void choose_words(const Unit& unit, int turn, Column words, Random& random) {
    const Family& family = *unit.family;
    const Prediction& prediction = family.prediction;
    const Stretch& in = session_.cast[family.stretches.front()];
    // A stretch of the family may be shorter than a tile. Past its end, words are chosen as if it went on.
    const std::uint64_t index = unit.place * tile;
    if (turn == 0) find_runs(prediction, in, index, family.length);
    const std::uint64_t salt = random.next();
    const Column offsets = offsets_.column().from(turn * stride);
    std::size_t first = 0;
    for (const Run& run : runs_) {
      const auto [r, up] =
          prediction.layout != nullptr ? prediction.choose(run.counts, turn, 0) : std::pair(std::uint64_t{0}, false);
      const Code offset = (in.gap_of(index + first) - in.gap_of(index) + (up ? 1 : 0)) * family.result_step;
      with_width(offsets.width, [&]<class T>(T) {
        std::fill(offsets.as<T>() + first, offsets.as<T>() + run.end, static_cast<T>(offset));
      });
      if (words.width == 4) fill_words(prediction, run, first, turn, r, salt, words.as<std::uint32_t>());
      if (words.width == 8) fill_words(prediction, run, first, turn, r, salt, words.as<std::uint64_t>());
      first = run.end;
    }
  }

  /// The words of a run, whose first input takes the integer r in a plain turn.
  template <class Word>
  void fill_words(const Prediction& prediction, Run run, std::size_t i, int turn, std::uint64_t r, std::uint64_t salt,
                  Word* words) const {
    const Layout* layout = prediction.layout;
    if (layout == nullptr) {
      const Layout* guide = session_.home ? session_.layouts[*session_.home].get() : nullptr;
      const int bits = session_.signature.randomness.bits;
      for (; i < run.end; ++i) words[i] = static_cast<Word>(Prediction::any_word(guide, bits, turn, noise_[i] ^ salt));
    } else if (turn >= Prediction::plain_turns) {
      for (; i < run.end; ++i, run.counts.first += run.slope, run.counts.second += run.slope)
        words[i] = static_cast<Word>(prediction.expect(run.counts, turn, noise_[i] ^ salt).word);
    } else if (run.slope != 0) {
      // One more integer that goes up moves the threshold down by one.
      for (; i < run.end; ++i, r -= run.slope) words[i] = static_cast<Word>(layout->word(r, noise_[i] ^ salt));
    } else {
      const std::uint64_t word = layout->word(r);
      const std::uint64_t unused = layout->unused();
      for (; i < run.end; ++i) words[i] = static_cast<Word>(word | ((noise_[i] ^ salt) & unused));
    }
  }

  /// Splits a tile into runs of inputs with one gap and one count. Counts only rise within a gap, so a run is known
  /// from its ends, and the next is likely to be as long. Where counts have a slope, a run is the rest of its gap.
  void find_runs(const Prediction& prediction, const Stretch& in, std::uint64_t index, std::size_t length) {
    const auto counts = [&](std::size_t i) {
      return prediction.layout != nullptr ? prediction.counts(session_, in, index + i) : std::pair<Wide, Wide>{};
    };
    const std::uint64_t slope = slope_of(prediction, in);
    runs_.clear();
    for (std::size_t start = 0, size = tile; start < length; start += size) {
      const auto first = counts(start);
      if (slope != 0) {
        size = in.position(index + start).remainder == 0 ? 1 : gap_run(in, index + start, length - start);
        runs_.push_back({first, start + size, slope});
        continue;
      }
      size = std::min(runs_.size() % 8 == 1 ? 8 * size : size, length - start);
      while (size > 1 &&
             (in.gap_of(index + start) != in.gap_of(index + start + size - 1) || counts(start + size - 1) != first))
        size /= 2;
      runs_.push_back({first, start + size});
    }
  }

  void check(const Family& family, const Call& call, std::size_t size, const Probe& first, Column offsets) {
    const Cast& cast = session_.cast;
    const Stretch& in = cast.of(first);
    const bool either = family.prediction.layout == nullptr && in.dropped > 0;
    Code one = first.down;
    Code other = !in.in_range() ? first.up : either ? first.down + family.result_step : one;
    if (!in.in_range() && cast.judge(first, call.y().get(0)) != Outcome::stray &&
        cast.judge(first, call.y().get(size - 1)) != Outcome::stray && in.region != Region::just_past) {
      // A NaN may keep its payload, so the tile's own results are the best guess.
      one = call.y().get(0);
      other = call.y().get(size - 1);
    }
    const bool matches = simd::all_match(call.y(), offsets, size, one, other);
    if (matches && !(either && in.in_range())) return;

    // Where either neighbor was let through, the representable inputs still need a look.
    const std::uint64_t step = matches ? std::uint64_t{1} << std::min(in.dropped, 63) : 1;
    const std::uint64_t start = !matches || first.at.remainder == 0 ? 0
                                : in.dropped < 64                   ? step - first.at.remainder
                                                                    : size;
    const Code mask = low_mask(8 * offsets.width);
    std::size_t found = 0;
    for (std::uint64_t i = start; i < size; i += step) {
      const Code y = call.y().get(i);
      const Code base = (y - offsets.get(i)) & mask;
      if (base == one || (base == (other & mask) && (!in.in_range() || in.position(first.index + i).remainder != 0)))
        continue;
      const Probe probe = cast.probe(first.stretch, first.index + i);
      const Outcome outcome = cast.judge(probe, y);
      const bool must_go_up = ((first.down + offsets.get(i)) & mask) != probe.down;
      if (outcome != Outcome::stray && (family.prediction.layout == nullptr || (outcome == Outcome::up) == must_go_up))
        continue;
      result_[first.stretch].add({probe, Source::of(call, i), y});
      if (++found == most_per_call) {
        result_[first.stretch].dropped = true;
        return;
      }
    }
  }

  const CastSession& session_;
  std::span<const Unit> units_;
  SweepResult result_;
  Scratch offsets_;
  std::vector<Run> runs_;
  std::array<std::uint64_t, tile> noise_{};
};

}  // namespace

SweepResult sweep(CastSession& session, const Predictions& predictions, std::optional<std::uint64_t> inputs) {
  const std::vector<Family> families = families_of(session, predictions, inputs);
  const std::vector<Unit> units = units_of(session, families);
  Pass pass{
      .name = "sweep", .units = units.size(), .make_worker = [&] { return std::make_unique<Sweeper>(session, units); }};
  pass.describe = [&](Digest& digest) { describe(digest, session, families, units); };
  for (const Unit& unit : units) {
    each_tile(session, unit, [&](std::size_t, std::uint64_t, std::size_t size, int turns) {
      pass.cases += Wide{size} * turns;
      pass.cost += Wide{Runner::padded(size)} * turns;
    });
  }
  return run_pass(session, pass).mismatches;
}

}  // namespace sraudit
