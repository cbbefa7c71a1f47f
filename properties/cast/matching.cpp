#include <sraudit/properties/cast/matching.hpp>

#include <cmath>
#include <ranges>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/contract/conformance.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/counting/prediction.hpp>

namespace sraudit {
namespace {

constexpr int turns = Prediction::turns;

/// For an input on which `count` integers go up: the words on both sides of its threshold, then random ones.
std::uint64_t telling_word(CastSession& session, const Layout* layout, Wide count, int turn) {
  const std::uint64_t noise = session.random.next() & low_mask(session.signature.randomness.bits);
  return layout == nullptr || turn >= Prediction::plain_turns
             ? noise
             : Prediction{layout}.expect({count, count}, turn, noise).word;
}

/// How many results, of about `count` landmarks, a contract does not allow.
std::size_t contradictions(CastSession& session, const Conformance& conformance, int slot, std::uint64_t count) {
  const Cast& cast = conformance.cast();
  std::vector<Code> x;
  std::vector<std::uint64_t> words;
  for (std::size_t stretch = 0; stretch < cast.stretches().size(); ++stretch) {
    const Stretch& in = cast[stretch];
    if (!cast.judges(in) || session.avoided.contains(Area::of(in))) continue;
    for (const std::uint64_t index : landmarks(in, count / cast.stretches().size() + 2, session.random)) {
      const Probe probe = cast.probe(stretch, index);
      const Wide ups = cast.declared_count(probe).value_or(0);
      for (int turn = 0; turn < turns; ++turn) {
        x.push_back(probe.x);
        words.push_back(telling_word(session, conformance.layout(slot, in.negative), ups, turn) &
                        ~conformance.reading().reserved_bits);
      }
    }
  }
  const std::vector<Code> y =
      session.evaluate(x, std::span(words).first(session.signature.randomness.has_words() ? x.size() : 0));
  std::size_t found = 0;
  for (std::size_t i = 0; i < x.size(); ++i) found += conformance.allows(x[i], words[i], slot, y[i]) ? 0 : 1;
  return found;
}

/// Whether a contract allows what the audit has seen: its odd results, and its worst probabilities.
bool allows_ledger(const CastSession& session, const Conformance& conformance, int slot) {
  const Cast& cast = conformance.cast();
  return std::ranges::all_of(session.scope, [&](std::size_t stretch) {
    const Record& record = session.ledger[stretch];
    for (const auto& seen : {record.stray, record.moved, record.misplaced}) {
      if (seen && !conformance.allows(seen->probe.x, seen->source.word, slot, seen->y)) return false;
    }
    if (!record.worst || record.worst->sample) return true;
    const Probe probe = cast.probe_of(session.cast[stretch].code(record.worst->index));
    const auto count = cast.judges(cast.of(probe)) ? cast.declared_count(probe) : std::nullopt;
    return !count || fixed_share(*count, conformance.reading().expect->bits) == record.worst->up;
  });
}

/// For a kernel that makes its own draws: how far each reading is from how often an input goes up that the coarsest of
/// them never sends up. With 8 bits against 16, that is 0 against about 256 of these draws.
std::vector<double> distances(CastSession& session, std::span<const Contract> readings) {
  constexpr std::size_t draws = 1 << 16;
  const auto [coarsest, finest] = std::ranges::minmax(
      readings | std::views::transform([](const Contract& reading) { return reading.expect->bits; }));
  std::vector<double> all(readings.size());
  if (session.signature.randomness.has_words() || !session.home || coarsest == finest) return all;
  const Probe probe = session.near(*session.home, std::ldexp(0.99, -coarsest));
  const auto ups = std::ranges::count(session.evaluate(std::vector(draws, probe.x)), probe.up);
  std::ranges::transform(readings, all.begin(), [&](const Contract& reading) {
    return std::abs(static_cast<double>(ups) / draws - to_double(Reference(reading).probability(false, probe.at)));
  });
  return all;
}

}  // namespace

std::size_t closest_reading(CastSession& session, std::span<const Contract> readings, int slot) {
  std::vector<std::pair<std::size_t, double>> misfits;
  for (const double distance : distances(session, readings))
    misfits.emplace_back(contradictions(session, {session.signature, readings[misfits.size()]}, slot, 2048), distance);
  return std::ranges::min_element(misfits) - misfits.begin();
}

void find_matches(CastSession& session, std::span<const Contract> contracts, int slot) {
  const Status& batch = session.card[CheckId::batch];
  if (!batch.covered || batch.failed() || !session.avoided.empty() || session.options.at ||
      session.options.contract.range || session.options.contract.result_range)
    return;
  const std::uint64_t count = session.scaled(1 << 16, 1 << 13);
  for (const Contract& contract : contracts) {
    const Conformance conformance(session.signature, contract);
    // A match is no verdict, so it must not use up the budget.
    if (session.remaining() / turns / 4 < count + 2 * session.cast.stretches().size()) return;
    if (allows_ledger(session, conformance, slot) && contradictions(session, conformance, slot, 64) == 0 &&
        contradictions(session, conformance, slot, count) == 0) {
      session.card.matches.push_back(label_of(contract));
    }
  }
}

void probe_declared_edges(CastSession& session) {
  if (session.declared_layout(false) == nullptr) return;
  const std::uint64_t most = session.options.effort >= Effort::sweep ? 1 << 22 : session.scaled(1 << 15, 256);
  for (const std::size_t stretch : session.scope) {
    const Stretch& in = session.cast[stretch];
    const Probe first = session.cast.probe(stretch, 0);
    const auto count = session.cast.declared_count(first);
    if (!count || (in.in_range() && (first.at.remainder != 0 || count == 0))) continue;

    const std::vector<std::uint64_t> indices =
        in.in_range() ? exact_inputs(in, most / 64, session.random) : landmarks(in, most, session.random);
    std::vector<Probe> probes;
    std::vector<std::uint64_t> words;
    for (const std::uint64_t& index : indices) {
      const Probe probe = session.cast.probe(stretch, index);
      for (int turn = 0; turn < turns; ++turn) {
        probes.push_back(probe);
        words.push_back(
            telling_word(session, session.declared_layout(in.negative), *session.cast.declared_count(probe), turn));
      }
      if (probes.size() < Prober::call_length && &index != &indices.back()) continue;
      session.observe(probes, words);
      probes.clear(), words.clear();
    }
    // These inputs were not run with every word, whatever the others were.
    const bool is_all = indices.size() >= (in.in_range() ? shift_down(in.size, in.dropped) : in.size);
    auto& covered = session.card[in.in_range() ? CheckId::probability : CheckId::overflow].covered;
    if (covered) covered = std::min(*covered, is_all ? Evidence::sweep : Evidence::probed);
  }
}

}  // namespace sraudit
