#include <sraudit/properties/ledger/ledger.hpp>

#include <numeric>
#include <ranges>
#include <tuple>

namespace sraudit {
namespace {

auto intricacy(std::uint64_t value) { return std::pair(std::popcount(value), value); }

void keep_simplest(std::optional<Stray>& kept, const std::optional<Stray>& offered) {
  const auto key = [](const Stray& stray) {
    return std::pair(intricacy(stray.probe.index), intricacy(stray.source.word));
  };
  if (offered && (!kept || key(*offered) < key(*kept))) kept = offered;
}

void keep_largest(std::optional<Measurement>& kept, const std::optional<Measurement>& offered,
                  Fixed Measurement::* by) {
  const auto key = [&](const Measurement& input) { return std::pair(-magnitude(input.*by), input.index); };
  if (offered && (!kept || key(*offered) < key(*kept))) kept = offered;
}

void keep_largest(std::optional<Asymmetry>& kept, const std::optional<Asymmetry>& offered) {
  const auto key = [](const Asymmetry& pair) { return std::pair(-pair.difference(), pair.one.index); };
  if (offered && (!kept || key(*offered) < key(*kept))) kept = offered;
}

}  // namespace

Ledger::Ledger(const Cast& cast, const Reference& reference, const std::vector<Behaviour>& behaviours)
    : cast_(&cast), reference_(&reference), behaviours_(&behaviours), records_(cast.stretches().size()) {}

Outcome Ledger::see_unusual(const Probe& probe, const Source& source, Code y) {
  const Stretch& in = cast_->of(probe);
  Record& record = records_[probe.stretch];
  const Outcome outcome = cast_->judge(probe, y);
  if (!in.in_range()) record.classes |= 1U << static_cast<unsigned>(cast_->read(y).kind);
  if (outcome == Outcome::stray) {
    const bool representable = in.in_range() && !in.flushed && probe.at.remainder == 0;
    keep_simplest(representable ? record.moved : record.stray, Stray{probe, source, y});
  }
  return outcome;
}

void Ledger::misplaced(const Probe& probe, const Source& source, Code y) {
  keep_simplest(records_[probe.stretch].misplaced, Stray{probe, source, y});
}

Measurement Ledger::measure(std::size_t stretch, std::uint64_t index, Fixed up, std::optional<Sample> sample) const {
  const Stretch& in = (*cast_)[stretch];
  const Position at = in.position(index);
  return {stretch, index, up, up - reference_->probability(in.negative, at), up - to_fixed(at), sample};
}

Measurement Ledger::measure_gap(std::size_t stretch, std::uint64_t index, Fixed up,
                                std::optional<Sample> sample) const {
  const Stretch& in = (*cast_)[stretch];
  // Callers leave out the representable input, which only an inclusive rule moves.
  up += reference_->probability(in.negative, {0, in.dropped}) >> in.dropped;
  const Fixed bias = up - mean_position(in.dropped);
  return {stretch, index, up, bias - reference_->mean_bias(in.negative, in.dropped), bias, sample};
}

void Ledger::count(std::size_t stretch, std::uint64_t index, std::uint64_t size, Fixed up, bool astray) {
  // The reference and every behaviour rise across a gap, so the two ends of a run speak for all of it.
  const Stretch& in = (*cast_)[stretch];
  const std::uint64_t last = index + size - 1;
  record(measure(stretch, index, up), astray);
  if (size > 1) record(measure(stretch, last, up), astray);
  if (!astray) {
    narrow(stretch, [&](const Behaviour& known) {
      return known.explains(in, index, up) && (size == 1 || known.explains(in, last, up));
    });
  }

  const Fixed slack = reference_->tolerance.slack();
  const auto inputs_with_error_above = [&](Fixed bound) -> std::uint64_t {
    const auto above = [&](std::uint64_t i) {
      return up - reference_->probability(in.negative, in.position(i)) > bound;
    };
    if (above(last) || !above(index)) return above(last) ? size : 0;
    return *std::ranges::partition_point(std::views::iota(index, last + 1), above) - index;
  };
  records_[stretch].counted += size;
  records_[stretch].violating += size - inputs_with_error_above(-slack - 1) + inputs_with_error_above(slack);
}

void Ledger::record(const Measurement& input, bool astray) {
  Record& record = records_[input.stretch];
  keep_largest(astray ? record.worst_astray : record.worst, input, &Measurement::error);
  keep_largest(record.most_biased, input, &Measurement::bias);
}

void Ledger::record_gap(const Measurement& gap) {
  keep_largest(records_[gap.stretch].worst_mean, gap, &Measurement::error);
  keep_largest(records_[gap.stretch].most_biased_mean, gap, &Measurement::bias);
}

void Ledger::compare(const Measurement& one, const Measurement& other) {
  if (one.error == other.error) return;
  const Asymmetry pair = (*cast_)[one.stretch].negative ? Asymmetry{other, one} : Asymmetry{one, other};
  keep_largest(records_[pair.one.stretch].asymmetry, pair);
}

std::vector<std::uint16_t>& Ledger::fitting(std::size_t stretch) {
  auto& fitting = records_[stretch].fitting;
  if (!fitting) {
    fitting.emplace(behaviours_->size());
    std::iota(fitting->begin(), fitting->end(), std::uint16_t{0});
  }
  return *fitting;
}

void Ledger::forget_counts(std::size_t stretch) {
  Record& record = records_[stretch];
  record = {record.stray, record.moved, record.misplaced, record.classes};
  if (const auto mirror = (*cast_)[stretch].mirror) records_[*mirror].asymmetry.reset();
}

void Record::merge(const Record& other) {
  keep_simplest(stray, other.stray);
  keep_simplest(moved, other.moved);
  keep_simplest(misplaced, other.misplaced);
  classes |= other.classes;
  keep_largest(worst, other.worst, &Measurement::error);
  keep_largest(worst_astray, other.worst_astray, &Measurement::error);
  keep_largest(most_biased, other.most_biased, &Measurement::bias);
  keep_largest(worst_mean, other.worst_mean, &Measurement::error);
  keep_largest(most_biased_mean, other.most_biased_mean, &Measurement::bias);
  keep_largest(asymmetry, other.asymmetry);
  counted += other.counted;
  violating += other.violating;
  if (!fitting) fitting = other.fitting;
  if (other.fitting) std::erase_if(*fitting, [&](std::uint16_t behaviour) { return !other.fits(behaviour); });
}

void Ledger::merge(const Ledger& other) {
  for (std::size_t stretch = 0; stretch < records_.size(); ++stretch) records_[stretch].merge(other[stretch]);
}

bool is_simpler(const Cast& cast, std::size_t stretch, std::uint64_t index, std::size_t other_stretch,
                std::uint64_t other_index) {
  const auto key = [&](std::size_t in, std::uint64_t at) {
    return std::tuple(cast[in].region, std::abs(cast[in].exponent), cast[in].negative, intricacy(at), in);
  };
  return key(stretch, index) < key(other_stretch, other_index);
}

double reach(Bounds bounds) { return std::max(-bounds[0], bounds[1]); }
double least_size(Bounds bounds) { return std::max({0.0, bounds[0], -bounds[1]}); }

Bounds error_bounds(const Measurement& measurement) {
  const double error = to_double(measurement.error);
  if (!measurement.sample) return {error, error};
  const double reference = to_double(measurement.up - measurement.error);
  return {measurement.sample->interval.low - reference, measurement.sample->interval.high - reference};
}

Bounds bias_bounds(const Measurement& measurement) {
  const Bounds error = error_bounds(measurement);
  const double shift = to_double(measurement.bias - measurement.error);
  return {error[0] + shift, error[1] + shift};
}

bool breaks(const std::optional<Measurement>& measurement, const Tolerance& tolerance) {
  if (!measurement || !measurement->sample) return measurement && tolerance.exceeded_by(measurement->error);
  const stats::Interval allowed = tolerance.around(measurement->up - measurement->error);
  return measurement->sample->interval.low > allowed.high || measurement->sample->interval.high < allowed.low;
}

}  // namespace sraudit
