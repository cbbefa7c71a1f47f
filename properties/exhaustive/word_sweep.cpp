#include <sraudit/properties/exhaustive/sweep.hpp>

#include <sraudit/properties/exhaustive/pass.hpp>
#include <sraudit/properties/exhaustive/pass_meaning.hpp>
#include <sraudit/properties/run/simd.hpp>
#include <utility>

// Nearly every word must go up on a gap's last input, and down on its first. So those two inputs show a word that
// misbehaves, whatever its threshold should be.
namespace sraudit {
namespace {

constexpr std::size_t chunk = 4096;

/// Inputs of several stretches that must all go one way for the same integers of the same layout.
struct Side {
  const Layout* layout = nullptr;
  bool up = false;
  /// How many integers, from the extreme on that side. Without a layout it is every word.
  Wide integers = 0;
  /// Each with the place in its first gap.
  std::vector<Probe> probes;
};

std::vector<Side> sides_of(const CastSession& session, const Predictions& predictions) {
  std::vector<Side> sides;
  const auto add = [&](const Layout* layout, bool up, Wide integers, const Probe& probe) {
    const auto same = [&](const Side& side) {
      return side.layout == layout && side.up == up && side.integers == integers;
    };
    auto side = std::ranges::find_if(sides, same);
    if (side == sides.end() && integers > 0) side = sides.insert(side, {layout, up, integers});
    if (integers > 0) side->probes.push_back(probe);
  };
  const Wide every_word = Wide{1} << session.signature.randomness.bits;
  for (const auto& [stretch, prediction] : predictions) {
    const Stretch& in = session.cast[stretch];
    const Probe first = session.cast.probe(stretch, 0);
    if (in.region == Region::zero || (in.in_range() && in.offset == 0 && !in.flushed))
      add(nullptr, false, every_word, first);
    if (prediction.layout == nullptr || (in.dropped - in.significant >= 24 && !session.options.at)) continue;
    const std::uint64_t last = std::min(in.size - 1, low_mask(in.dropped) - in.offset);
    add(prediction.layout, true, prediction.counts(session, in, last).first, session.cast.probe(stretch, last));
    const Wide most_up = prediction.counts(session, in, 0).second;
    if (in.offset != 0) add(prediction.layout, false, Wide{prediction.layout->largest()} + 1 - most_up, first);
  }
  return sides;
}

struct WordUnit {
  const Side* side;
  /// The integers are taken in turn from this one, or else at random.
  std::optional<std::uint64_t> first;
  std::uint64_t seed;
};

void choose_words(const CastSession& session, const WordUnit& unit, Column words) {
  const Side& side = *unit.side;
  Random random(unit.seed);
  std::array<std::uint64_t, chunk> chosen{};
  for (std::size_t i = 0; i < chunk; ++i) {
    const auto inward = static_cast<std::uint64_t>(unit.first ? std::min<Wide>(*unit.first + i, side.integers - 1)
                                                              : side.integers * random.next() >> 64);
    chosen[i] = side.layout == nullptr
                    ? inward & low_mask(session.signature.randomness.bits)
                    : side.layout->word(side.up ? side.layout->largest() - inward : inward, random.next());
  }
  words.write(chosen);
}

void judge_chunk(const CastSession& session, const Call& call, const Probe& probe, bool up, SweepResult& result) {
  const Code expected = up ? probe.up : probe.down;
  if (simd::count(call.y(), chunk, expected) == chunk) return;
  for (std::size_t i = 0; i < chunk; ++i) {
    const Code y = call.y().get(i);
    if (session.cast.judge(probe, y) != session.cast.judge(probe, expected))
      return result[probe.stretch].add({probe, Source::of(call, i), y});
  }
}

void run_unit(const CastSession& session, Runner& runner, const WordUnit& unit, SweepResult& result) {
  // Where a call costs more than its elements do, it takes the chunks of many inputs.
  const bool are_calls_dear = session.kernel.is_interpreted() || session.fixed != 0;
  const std::size_t at_once = are_calls_dear ? Workspace::longest_parallel_call / chunk : 1;
  const Call all = runner.prepare(at_once * chunk);
  choose_words(session, unit, all.words);
  session.repeat(all.words, all.size, chunk);
  std::vector<Probe> probes;
  for (std::span places(unit.side->probes); !places.empty(); places = places.subspan(probes.size())) {
    probes.clear();
    for (const Probe& place : places.first(std::min(at_once, places.size()))) {
      // Each chunk of words takes another gap.
      const Stretch& in = session.cast.of(place);
      const std::uint64_t gap = in.whole_gaps() == 0 ? 0 : mix(unit.seed + place.stretch) % in.whole_gaps();
      const Probe probe = session.cast.probe(place.stretch, place.index + (gap == 0 ? 0 : gap << in.dropped));
      simd::fill(all.slice(probes.size() * chunk, chunk).x(), chunk, probe.x);
      probes.push_back(probe);
    }
    const Call call = all.slice(0, probes.size() * chunk);
    runner.run(call);
    for (std::size_t first = 0; const Probe& probe : probes)
      judge_chunk(session, call.slice(std::exchange(first, first + chunk), chunk), probe, unit.side->up, result);
  }
}

class WordSweeper final : public Worker {
 public:
  WordSweeper(const CastSession& session, std::span<const WordUnit> units) : session_(session), units_(units) {}

  std::uint64_t run(Runner& runner, std::uint64_t unit) override {
    run_unit(session_, runner, units_[unit], result_);
    return chunk * units_[unit].side->probes.size();
  }

  Observations take() override { return {.mismatches = std::exchange(result_, {})}; }

 private:
  const CastSession& session_;
  std::span<const WordUnit> units_;
  SweepResult result_;
};

}  // namespace

SweepResult sweep_words(CastSession& session, const Predictions& predictions, std::uint64_t evaluations) {
  const std::vector<Side> sides = sides_of(session, predictions);
  std::size_t probes = 0;
  for (const Side& side : sides) probes += side.probes.size();
  const std::uint64_t each = std::bit_floor(evaluations / std::max<std::size_t>(probes, 1));
  // A whole chunk is the least that can be run.
  const bool is_affordable = each >= chunk || (each >= chunk / 4 && chunk * probes <= session.remaining() / 2);
  std::vector<WordUnit> units;
  Wide cost = 0;
  for (const Side& side : sides) {
    const Wide words = side.layout == nullptr ? side.integers : side.integers << std::popcount(side.layout->unused());
    const bool in_turn = words <= each && words == side.integers;
    for (std::uint64_t first = 0; is_affordable && first < std::min<Wide>(each, in_turn ? words : 16 * words);
         first += chunk) {
      units.push_back({&side, in_turn ? std::optional(first) : std::nullopt, session.random.next()});
      cost += Wide{chunk} * side.probes.size();
    }
  }
  const auto make_worker = [&] { return std::make_unique<WordSweeper>(session, units); };
  const auto describe = [&](Digest& digest) {
    for (const auto& [stretch, prediction] : predictions) add_prediction(digest, session, stretch, prediction);
    for (const Side& side : sides) {
      digest.add(side.up, side.integers);
      for (const Probe& probe : side.probes) digest.add(probe.x);
    }
    for (const WordUnit& unit : units) digest.add(unit.side - sides.data(), unit.first.value_or(1), unit.seed);
  };
  return run_pass(session, {"sweep of words", units.size(), cost, cost, make_worker, describe}).mismatches;
}

}  // namespace sraudit
