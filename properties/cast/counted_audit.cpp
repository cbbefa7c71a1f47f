#include <sraudit/properties/cast/counted_audit.hpp>

#include <cmath>
#include <numeric>
#include <sraudit/properties/calls/batch.hpp>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/cast/gap_means.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/counting/layout_search.hpp>
#include <sraudit/properties/exhaustive/sweep.hpp>

namespace sraudit {
namespace {

/// Random words that a model must agree with before its count fails a kernel: enough to see 2^-16 many times over.
constexpr std::uint64_t witness_draws = std::uint64_t{1} << 21;

using Key = std::pair<std::size_t, std::uint64_t>;

class Modelling {
 public:
  explicit Modelling(CastSession& session)
      : session_(session), cast_(session.cast), ledger_(session.ledger), anchored_(find_layouts(session)) {}

  /// Counts the telling inputs of every stretch that has a layout.
  void fit() {
    std::map<std::size_t, std::vector<std::uint64_t>> chosen;
    std::uint64_t cost = 0;
    for (const std::size_t stretch : session_.inexact()) {
      const Stretch& in = cast_[stretch];
      if (!session_.layouts[stretch]) continue;
      const bool negligible = in.dropped - in.significant > session_.layouts[stretch]->bits() + 1;
      chosen[stretch] = negligible ? std::vector{in.size - 1} : telling_inputs(in);
      cost += chosen[stretch].size() * cost_by_layout(*session_.layouts[stretch]);
    }
    // On a small budget the other stretches lean on the home stretch's fit, which the sweep then puts to the test.
    const std::uint64_t thinning = cost / session_.scaled(std::uint64_t{1} << 26) + 1;
    std::vector<Key> inputs;
    for (const auto& [stretch, indices] : chosen) {
      const std::size_t step = stretch == session_.home ? 1 : thinning;
      for (std::size_t i = (indices.size() - 1) % step; i < indices.size(); i += step)
        inputs.emplace_back(stretch, indices[i]);
    }
    count(inputs);
    for (const auto& [stretch, indices] : chosen) {
      if (irregular_[stretch].size() * 8 > ledger_[stretch].counted) give_up(stretch);
    }
  }

  /// Sweeps, and counts the inputs that did not do as predicted.
  void verify(std::optional<std::uint64_t> inputs) {
    Predictions predictions;
    for (const std::size_t stretch : session_.scope) predictions[stretch] = Prediction::of(session_, stretch);
    // A model that is wrong often but harmlessly can crowd out a real fault, so the tolerance alone is tried next.
    for (int pass = 0; pass < 2 && !predictions.empty(); ++pass) {
      const SweepResult result = sweep(session_, predictions, inputs);
      follow_up(result);
      std::erase_if(predictions, [&](const auto& entry) {
        const Record& record = ledger_[entry.first];
        const bool crowded = result.contains(entry.first) && result.at(entry.first).dropped;
        return !crowded || entry.second.layout == nullptr || record.violating > 0 || record.stray || record.moved;
      });
      for (auto& [stretch, prediction] : predictions) {
        prediction.behaviour = nullptr;
        if (pass == 1 || session_.reference.tolerance.slack() >= certain / 2) give_up(stretch);
      }
      std::erase_if(predictions, [&](const auto& entry) { return !session_.layouts[entry.first]; });
    }
  }

  /// Tries the predictions on many words, where `verify` tried them on many inputs.
  void verify_words() {
    Predictions predictions;
    for (const std::size_t stretch : session_.scope) predictions[stretch] = Prediction::of(session_, stretch);
    // Enough for every 16-bit word on two inputs of each binade of binary32.
    follow_up(sweep_words(session_, predictions, session_.scaled(std::uint64_t{9} << 23)));
  }

  /// Settles the inputs on which words fell out of order.
  void measure_irregular() {
    const std::uint64_t cost = is_enumerable() ? std::uint64_t{1} << session_.signature.randomness.bits
                                               : session_.scaled(witness_draws, 1 << 18);
    std::uint64_t left = std::min(session_.scaled(std::uint64_t{1} << 25), session_.remaining() / 3) / cost;
    const auto stretches = std::ranges::count_if(irregular_, [](const auto& entry) { return !entry.second.empty(); });
    const std::size_t each = std::max<std::size_t>(left / std::max<std::ptrdiff_t>(stretches, 1), 1);
    for (auto& [stretch, indices] : irregular_) {
      if (indices.empty() || !session_.layouts[stretch]) continue;
      if (left == 0) give_up(stretch);
      // The last to be found are at the ends of gaps, where a word that misbehaves counts in full.
      for (std::size_t i = 1; i <= std::min({indices.size(), each, std::size_t{4}}) && left > 0; ++i, --left) {
        measure_irregular(cast_.probe(stretch, indices[indices.size() - i]), cost);
      }
    }
  }

  /// A count rests on its layout. Before it fails the kernel, it must hold for words that were not chosen for it.
  void confirm_witnesses() {
    std::set<Region> confirmed;
    std::vector<Measurement> witnesses;
    for (const std::size_t stretch : session_.inexact()) {
      const auto& worst = ledger_[stretch].worst;
      if (session_.layouts[stretch] && worst && !worst->sample &&
          session_.reference.tolerance.exceeded_by(worst->error))
        witnesses.push_back(*worst);
    }
    std::ranges::stable_sort(witnesses, std::greater(), [](const Measurement& one) { return magnitude(one.error); });
    for (const Measurement& witness : witnesses) {
      const Region region = cast_[witness.stretch].region;
      const double excess = to_double(magnitude(witness.error) - session_.reference.tolerance.slack());
      const double needed = std::ceil(-2 * std::log(session_.options.alpha * 1e-4) / excess);
      const bool shares_a_tested_layout =
          anchored_[witness.stretch] || (session_.home && anchored_[*session_.home] && needed > 0x1p16);
      if (confirmed.contains(region) && (shares_a_tested_layout || needed > 0x1p12)) continue;
      const auto draws = static_cast<std::uint64_t>(
          std::clamp(needed, 1024.0, static_cast<double>(session_.scaled(witness_draws, 1024))));
      const Probe probe = cast_.probe(witness.stretch, witness.index);
      const bool holds = is_enumerable() && draws >> session_.signature.randomness.bits != 0
                             ? count_every_word(session_, probe).up == witness.up
                             : !cross_check(session_, probe, *session_.layouts[witness.stretch], witness.up, draws);
      if (holds && (shares_a_tested_layout || needed <= static_cast<double>(draws) || is_enumerable())) {
        confirmed.insert(region);
      } else {
        give_up(witness.stretch);
        if (++refuted_ > 8) break;
      }
    }
    for (const Measurement& witness : witnesses) {
      if (refuted_ > 8) give_up(witness.stretch);
    }
  }

  /// Runs landmark inputs with the words of their predictions.
  void probe_landmarks() {
    std::vector<Probe> probes;
    std::vector<std::uint64_t> words;
    std::vector<std::optional<bool>> expected;
    std::vector<Key> mismatched;
    std::map<std::size_t, int> mismatches;
    const auto flush = [&] {
      const std::vector<Outcome> outcomes = session_.observe(probes, words);
      for (std::size_t i = 0; i < probes.size(); ++i) {
        const bool differs =
            expected[i] && outcomes[i] != Outcome::stray && (outcomes[i] == Outcome::up) != *expected[i];
        if (differs && ++mismatches[probes[i].stretch] <= 16)
          mismatched.emplace_back(probes[i].stretch, probes[i].index);
      }
      probes.clear(), words.clear(), expected.clear();
    };
    const Layout* guide = session_.home ? session_.layouts[*session_.home].get() : nullptr;
    const int word_bits = session_.signature.randomness.bits;
    std::pair<std::size_t, Prediction> current{cast_.stretches().size(), {}};
    for (const Probe& probe :
         session_.landmarks_in_every_gap(session_.scaled(std::uint64_t{1} << 18), session_.random)) {
      if (probe.stretch != current.first) current = {probe.stretch, Prediction::of(session_, probe.stretch)};
      const Prediction& prediction = current.second;
      const auto add = [&](Expectation one) {
        probes.push_back(probe), words.push_back(one.word), expected.push_back(one.up);
      };
      for (int turn = 0; turn < Prediction::turns; ++turn) {
        const std::uint64_t noise = session_.random.next();
        if (turn < Prediction::plain_turns)
          add({Prediction::any_word(prediction.layout != nullptr ? prediction.layout : guide, word_bits, turn, noise)});
        add(prediction.layout != nullptr
                ? prediction.expect(prediction.counts(session_, cast_.of(probe), probe.index), turn, noise)
                : Expectation{turn < Prediction::plain_turns ? turn * low_mask(word_bits)
                                                             : noise & low_mask(word_bits)});
      }
      if (probes.size() >= Prober::call_length - 8) flush();
    }
    flush();
    count(mismatched, true);
  }

 private:
  bool is_enumerable() const { return session_.signature.randomness.bits <= enumerable_bits; }

  void measure_irregular(const Probe& probe, std::uint64_t draws) {
    if (is_enumerable()) {
      const Count count = count_every_word(session_, probe);
      enter(session_, probe, count);
      return;
    }
    const Layout& layout = *session_.layouts[probe.stretch];
    const int finer = fixed_bits - layout.bits();
    const Fixed expected = session_.reference.probability(cast_.of(probe).negative, probe.at) >> finer << finer;
    const auto corrected = cross_check(session_, probe, layout, expected, draws);
    ledger_.narrow(probe.stretch, [](const Behaviour&) { return false; });
    if (breaks(corrected, session_.reference.tolerance))
      ledger_.record(*corrected, ledger_[probe.stretch].stray.has_value());
  }

  void give_up(std::size_t stretch) {
    session_.layouts[stretch] = nullptr;
    ledger_.forget_counts(stretch);
  }

  /// Counts inputs and their mirrors under their layouts. With `mismatched`, each is known to have a word that went
  /// against its prediction, so if its count is the predicted one, its words are out of order.
  void count(std::vector<Key> inputs, bool mismatched = false) {
    std::ranges::sort(inputs);
    std::map<std::size_t, Prediction> before;
    for (const auto& [stretch, index] : inputs) {
      if (mismatched) before.try_emplace(stretch, Prediction::of(session_, stretch));
    }
    const std::vector<Key> keys = countable_with_mirrors(inputs);
    const std::vector<Count> counts = count_each(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto [stretch, index] = keys[i];
      const Count& count = counts[i];
      anchored_[stretch] = anchored_[stretch] || count.anchored();
      if (!count.regular ||
          (mismatched && std::ranges::binary_search(inputs, keys[i]) && was_predicted(before[stretch], keys[i], count)))
        irregular_[stretch].push_back(index);
      if (!count.regular) continue;
      ledger_.count(stretch, index, 1, count.up, count.astray);
      if (!cast_[stretch].mirror || cast_[stretch].negative) continue;
      const Key twin{*cast_[stretch].mirror, index};
      const std::size_t other = std::ranges::lower_bound(keys, twin) - keys.begin();
      if (other < keys.size() && keys[other] == twin && counts[other].regular)
        ledger_.compare(ledger_.measure(stretch, index, count.up),
                        ledger_.measure(twin.first, index, counts[other].up));
    }
  }

  /// Those of the sorted inputs and their mirrors that are inexact and have a layout, sorted and without repeats.
  std::vector<Key> countable_with_mirrors(const std::vector<Key>& inputs) const {
    std::vector<Key> mirrors;
    for (const auto& [stretch, index] : inputs) {
      if (const auto twin = cast_[stretch].mirror; twin && index < cast_[*twin].size)
        mirrors.emplace_back(*twin, index);
    }
    std::ranges::stable_sort(mirrors);
    std::vector<Key> keys;
    std::ranges::merge(inputs, mirrors, std::back_inserter(keys));
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    std::erase_if(keys, [&](const Key& key) {
      return !session_.layouts[key.first] || cast_[key.first].position(key.second).remainder == 0;
    });
    return keys;
  }

  /// Inputs that share a layout are counted together.
  std::vector<Count> count_each(const std::vector<Key>& keys) {
    std::vector<Count> counts(keys.size());
    std::vector<const Layout*> order;
    std::map<const Layout*, std::vector<std::size_t>> places;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const Layout* layout = session_.layouts[keys[i].first].get();
      if (!places.contains(layout)) order.push_back(layout);
      places[layout].push_back(i);
    }
    for (const Layout* layout : order) {
      const std::vector<std::size_t>& own = places[layout];
      std::vector<Probe> probes(own.size());
      std::ranges::transform(own, probes.begin(),
                             [&](std::size_t i) { return cast_.probe(keys[i].first, keys[i].second); });
      const std::vector<Count> found = count_by_layout(session_, probes, *layout);
      for (std::size_t i = 0; i < own.size(); ++i) counts[own[i]] = found[i];
    }
    return counts;
  }

  bool was_predicted(const Prediction& prediction, Key input, const Count& count) const {
    if (prediction.layout == nullptr || count.astray) return false;
    const auto [fewest, most] = prediction.counts(session_, cast_[input.first], input.second);
    return count.up >= fixed_share(fewest, prediction.layout->bits()) &&
           count.up <= fixed_share(most, prediction.layout->bits());
  }

  void follow_up(const SweepResult& result) {
    std::vector<Stray> seen;
    for (const auto& [stretch, mismatches] : result) {
      // A fault that is everywhere is known from a few inputs of each stretch.
      const std::size_t most = std::max<std::size_t>(session_.scaled(4096) / result.size(), 2);
      std::ranges::copy(std::span(mismatches.kept).first(std::min(most, mismatches.kept.size())),
                        std::back_inserter(seen));
    }
    std::vector<Key> inputs;
    for (const Stray& again : reproduce(session_, seen)) inputs.emplace_back(again.probe.stretch, again.probe.index);
    count(inputs, true);
  }

  CastSession& session_;
  const Cast& cast_;
  Ledger& ledger_;
  /// Whether a stretch's layout was put to the test there.
  std::vector<bool> anchored_;
  std::map<std::size_t, std::vector<std::uint64_t>> irregular_;
  int refuted_ = 0;
};

}  // namespace

void enter(CastSession& session, const Probe& probe, const Count& count, const std::optional<Count>& mirror) {
  Ledger& ledger = session.ledger;
  ledger.count(probe.stretch, probe.index, 1, count.up, count.astray);
  if (!mirror) return;
  const std::size_t twin = *session.cast.of(probe).mirror;
  ledger.count(twin, probe.index, 1, mirror->up, mirror->astray);
  ledger.compare(ledger.measure(probe.stretch, probe.index, count.up), ledger.measure(twin, probe.index, mirror->up));
}

void enumerate_one_input(CastSession& session) {
  const int bits = session.signature.randomness.bits;
  std::vector<std::uint64_t> words(std::min<std::uint64_t>(std::uint64_t{1} << bits, Prober::call_length));
  std::vector<Count> counts;
  for (const std::size_t stretch : session.scope) {
    const std::vector probes(words.size(), session.cast.probe(stretch, 0));
    Count& count = counts.emplace_back();
    for (std::uint64_t first = 0; first >> bits == 0; first += words.size()) {
      std::iota(words.begin(), words.end(), first);
      const std::vector<Outcome> outcomes = session.observe(probes, words);
      count.up += fixed_share(std::ranges::count(outcomes, Outcome::up), bits);
      count.astray = count.astray || std::ranges::count(outcomes, Outcome::stray) > 0;
    }
  }
  if (!session.cast[session.scope.front()].inexact()) return;
  enter(session, session.cast.probe(session.scope.front(), 0), counts.front(),
        session.cast[session.scope.front()].mirror ? std::optional(counts.back()) : std::nullopt);
}

std::vector<std::size_t> count_with_models(CastSession& session, bool every_input) {
  Modelling modelling(session);
  modelling.fit();
  modelling.probe_landmarks();
  const std::uint64_t inputs = session.scaled(std::uint64_t{1} << (session.kernel.is_interpreted() ? 22 : 24));
  modelling.verify(every_input ? std::nullopt : std::optional(inputs));
  modelling.verify_words();
  modelling.measure_irregular();
  modelling.confirm_witnesses();
  measure_gap_means(session);
  std::vector<std::size_t> left = session.inexact();
  std::erase_if(left, [&](std::size_t stretch) { return session.layouts[stretch] != nullptr; });
  return left;
}

void count_without_models(CastSession& session, std::span<const std::size_t> stretches) {
  const int bits = session.signature.randomness.bits;
  if (bits > enumerable_bits) return;
  // All of the home stretch's telling inputs come first, then the others' in turn.
  std::vector<std::pair<std::uint64_t, Probe>> queue;
  for (const std::size_t stretch : stretches) {
    const Stretch& in = session.cast[stretch];
    if (in.negative && in.mirror && std::ranges::binary_search(stretches, *in.mirror)) continue;
    const std::vector<std::uint64_t> indices = telling_inputs(in);
    // A gap's last input has every dropped bit set, so it shows any that is ignored.
    const auto start = static_cast<std::uint64_t>(std::ranges::find(indices, input_near(in, 1)) - indices.begin());
    for (std::uint64_t turn = 0; turn < indices.size(); ++turn) {
      const std::uint64_t place =
          stretch == session.home ? 0 : 1 + turn + std::max(0, in.dropped - in.significant - bits);
      queue.emplace_back(place, session.cast.probe(stretch, indices[(start + turn) % indices.size()]));
    }
  }
  std::ranges::stable_sort(queue, {}, [](const auto& entry) { return entry.first; });
  queue.resize(std::min<std::size_t>(queue.size(), session.scaled(std::uint64_t{3} << 24) >> (std::max(bits, 6) + 1)));
  for (const auto& [place, probe] : queue) {
    const auto mirror = session.cast.mirror(probe);
    const Count own = count_every_word(session, probe);
    enter(session, probe, own, mirror ? std::optional(count_every_word(session, *mirror)) : std::nullopt);
  }
}

}  // namespace sraudit
