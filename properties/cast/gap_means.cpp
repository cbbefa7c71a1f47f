#include <sraudit/properties/cast/gap_means.hpp>

#include <cmath>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/cast/counted_audit.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/counting/prediction.hpp>
#include <sraudit/properties/sampling/sampler.hpp>
#include <sraudit/properties/sampling/survey_plan.hpp>

namespace sraudit {
namespace {

void sample_gap(CastSession& session, std::size_t stretch, std::uint64_t gap) {
  Cell cell = gap_cell(session, stretch, gap, session.scaled(std::uint64_t{1} << 21, 1024));
  draw(session, {&cell, 1});
  session.ledger.record_gap(cell.measurement(session, session.card.alarms.spend()));
}

/// Counts every input of a gap if there are at most `most`, and otherwise one from each of that many equal parts.
void measure_gap(CastSession& session, std::size_t stretch, std::uint64_t gap, std::uint64_t most) {
  const Stretch& in = session.cast[stretch];
  const Layout& layout = *session.layouts[stretch];
  const int parts_log2 = std::min(in.dropped, static_cast<int>(std::bit_width(most)) - 1);
  const int part_log2 = in.dropped - parts_log2;
  const std::uint64_t first = gap << in.dropped;
  std::vector<Probe> probes;
  for (std::uint64_t part = 0; part <= low_mask(parts_log2); ++part) {
    probes.push_back(
        session.cast.probe(stretch, first + (part << part_log2) + (session.random.next() & low_mask(part_log2))));
  }
  const std::vector<Count> counts = count_by_layout(session, probes, layout);
  if (!std::ranges::all_of(counts, &Count::regular)) return sample_gap(session, stretch, gap);

  Fixed mean = 0;
  // How far the probability travels from part to part. It is 1 for a kernel that rises across the gap, and then the
  // parts' ends bracket the true mean to within one part's width.
  Fixed travel = (counts.front().up + certain - counts.back().up) >> parts_log2;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (probes[i].at.remainder != 0) session.ledger.count(stretch, probes[i].index, 1, counts[i].up, counts[i].astray);
    if (probes[i].at.remainder != 0) mean += counts[i].up >> parts_log2;
    if (i > 0) travel += magnitude(counts[i].up - counts[i - 1].up) >> parts_log2;
  }
  if (part_log2 == 0) return session.ledger.record_gap(session.ledger.measure_gap(stretch, first, mean));

  // No mean is off by more than the worst input is.
  const Measurement estimate = session.ledger.measure_gap(stretch, first, mean);
  const Fixed due = estimate.up - estimate.error;
  const Fixed worst = magnitude(session.ledger[stretch].worst.value_or(Measurement{.error = certain}).error);
  const Fixed bound = session.ledger[stretch].stray ? certain : worst;
  const stats::Interval interval{std::nextafter(to_double(std::max(mean - travel, due - bound)), 0.0),
                                 std::nextafter(to_double(std::min(mean + travel, due + bound)), 1.0)};
  if (magnitude(estimate.error) > bound) mean = due;
  session.ledger.record_gap(session.ledger.measure_gap(stretch, first, mean, Sample{0, 0, interval}));
}

/// Keeps the most biased input of each group, and of equals the home stretch's.
template <class Group>
void keep_most_biased(const CastSession& session, std::map<Group, Measurement>& kept, const Group& group,
                      const Measurement& input) {
  Measurement& most = kept.try_emplace(group, input).first->second;
  if (std::pair(magnitude(input.bias), input.stretch == session.home) > std::pair(magnitude(most.bias), false))
    most = input;
}

}  // namespace

void measure_gap_means(CastSession& session) {
  std::map<std::pair<Region, bool>, Measurement> worst;
  for (const std::size_t stretch : session.inexact()) {
    const Stretch& in = session.cast[stretch];
    const Record& record = session.ledger[stretch];
    if (!session.layouts[stretch] || in.whole_gaps() == 0 || !record.most_biased) continue;
    const Behaviour* behaviour = Prediction::of(session, stretch).behaviour;
    if (behaviour != nullptr && behaviour->is_stochastic_rule() && !record.stray) {
      session.ledger.record_gap(derived_mean(session, stretch, *behaviour));
      continue;
    }
    keep_most_biased(session, worst, {in.region, in.negative}, *record.most_biased);
  }
  for (const auto& [key, input] : worst) {
    const Stretch& in = session.cast[input.stretch];
    const std::uint64_t affordable = std::min(session.scaled(std::uint64_t{1} << 23), session.remaining() / 8) /
                                     cost_by_layout(*session.layouts[input.stretch]);
    // A gross error needs no fine measure.
    const std::uint64_t wanted = magnitude(input.bias) > certain / 64 && in.dropped > 16 ? 1 << 13 : 1 << 16;
    measure_gap(session, input.stretch, std::min(in.gap_of(input.index), in.whole_gaps() - 1),
                std::clamp<std::uint64_t>(affordable, 2, wanted));
  }
}

void derive_gap_means(CastSession& session, std::span<const std::size_t> stretches) {
  std::map<Region, Measurement> worst;
  for (const std::size_t stretch : stretches) {
    const auto& input = session.ledger[stretch].most_biased;
    if (!input || input->sample || session.cast[stretch].whole_gaps() == 0 || session.ledger[stretch].stray) continue;
    keep_most_biased(session, worst, session.cast[stretch].region, *input);
  }
  for (const auto& [region, input] : worst) {
    const std::vector<std::uint64_t> indices = telling_inputs(session.cast[input.stretch]);
    if (session.ledger[input.stretch].counted < indices.size()) {
      if (Wide{indices.size()} << session.signature.randomness.bits > session.remaining() / 4) continue;
      for (const std::uint64_t index : indices) {
        const Probe probe = session.cast.probe(input.stretch, index);
        enter(session, probe, count_every_word(session, probe));
      }
    }
    const auto& fitting = session.ledger[input.stretch].fitting;
    if (fitting && !fitting->empty() && session.behaviours[fitting->front()].is_stochastic_rule()) {
      session.ledger.record_gap(derived_mean(session, input.stretch, session.behaviours[fitting->front()]));
    }
  }
}

}  // namespace sraudit
