#include <sraudit/properties/cases/cast_cases.hpp>

#include <sraudit/properties/cases/landmarks.hpp>

namespace sraudit {
namespace {

Contract with_flush(Contract contract, Flush flush) {
  contract.flush = flush;
  return contract;
}

}  // namespace

Group group_of(const Cast& cast, const Stretch& in) {
  const bool is_part = in.inexact() && in.offset != 0;
  return {.region = in.region,
          .negative = in.negative,
          .exponent = in.exponent,
          .size = in.size,
          .has_inexact = in.inexact(),
          .has_exact = in.in_range() && in.offset == 0,
          .flushed = in.flushed,
          .allows_any = cast.allows_any_result(in),
          .gaps = in.whole_gaps(),
          .reach = is_part ? Bounds{position_of(in, 0), position_of(in, in.size - 1)} : Bounds{0, 1},
          .depth = in.floor == 0 ? std::optional(in.dropped - in.significant) : std::nullopt,
          .mirror = in.mirror};
}

CastCases::CastCases(Signature of, Options chosen, std::set<Area> left_out)
    : CaseSet(std::move(of), std::move(chosen), std::move(left_out)),
      behaviours(catalogue(signature)),
      cast(signature, with_flush(options.contract, Flush::none)),
      ledger(cast, reference, behaviours),
      card(options.alpha) {
  adopt(Flush::none);
}

void CastCases::adopt(Flush flush) {
  judged_flush = flush;
  cast = Cast(signature, with_flush(options.contract, flush));
  scope.clear();
  home.reset();
  const auto plainness = [&](std::size_t stretch) {
    const Stretch& in = cast[stretch];
    return std::tuple(in.whole_gaps() == 0, in.region, in.negative, in.whole_gaps() == 0 ? in.dropped : -in.dropped,
                      std::abs(in.exponent));
  };
  for (std::size_t stretch = 0; stretch < cast.stretches().size(); ++stretch) {
    if (avoided.contains(Area::of(cast[stretch])) || !cast.judges(cast[stretch])) continue;
    scope.push_back(stretch);
    if (cast[stretch].inexact() && (!home || plainness(stretch) < plainness(*home))) home = stretch;
  }
  if (options.at) {
    const Probe probe = cast.probe_of(*options.at);
    if (!cast.judges(cast.of(probe))) throw InputError("the contract does not judge the input of --at");
    scope = cast.isolate(probe);
    // A negative that is no mirror has a result of another kind.
    const Decoded x = signature.from.decode(probe.x);
    if (scope.size() == 1 && x.kind == Class::finite && x.rank > 0 && !x.negative && !signature.to.is_signed() &&
        signature.from.is_signed())
      scope.push_back(cast.isolate(cast.probe_of(signature.from.encode(true, x.rank))).front());
  }
  groups.clear();
  for (const Stretch& in : cast.stretches()) groups.push_back(group_of(cast, in));
  layouts.assign(groups.size(), nullptr);
  forget();
}

Probe CastCases::near(std::size_t group, double v, std::uint64_t gap) const {
  return cast.probe(group, input_near(cast[group], v, gap));
}

std::vector<Probe> CastCases::landmarks(std::uint64_t count, Random& random) const {
  // Inputs far from every neighbor behave alike, so they get less.
  const auto weight = [&](std::size_t stretch) -> std::uint64_t {
    const Stretch& in = cast[stretch];
    if (in.region == Region::nan) return 16;
    return in.in_range() && in.dropped - in.significant < 32 ? 4 : 1;
  };
  std::uint64_t total_weight = 0;
  for (const std::size_t stretch : scope) total_weight += weight(stretch);
  const bool takes_all = input_count() <= count;

  std::vector<Probe> probes;
  for (const std::size_t stretch : scope) {
    const std::uint64_t share = takes_all ? count : std::max<std::uint64_t>(count * weight(stretch) / total_weight, 4);
    for (const std::uint64_t index : sraudit::landmarks(cast[stretch], share, random))
      probes.push_back(cast.probe(stretch, index));
  }
  return probes;
}

std::vector<Probe> CastCases::landmarks_in_every_gap(std::uint64_t count, Random& random) const {
  Wide gaps = 0;
  for (const std::size_t stretch : scope) gaps += groups[stretch].gaps;
  std::vector<Probe> probes = landmarks(count, random);
  if (gaps > count || input_count() <= count) return probes;
  for (const std::size_t stretch : scope) {
    for (std::uint64_t gap = 0; gap < groups[stretch].gaps; ++gap) {
      const double v = 0.375 + static_cast<double>(random.next()) * 0x1p-66;
      probes.insert(probes.end(), {cast.probe(stretch, gap << cast[stretch].dropped), near(stretch, v, gap)});
    }
  }
  return probes;
}

std::vector<Probe> CastCases::exact_cases(std::uint64_t each, Random& random) const {
  std::vector<Probe> probes;
  for (const std::size_t stretch : scope) {
    for (const std::uint64_t index : exact_inputs(cast[stretch], each, random))
      probes.push_back(cast.probe(stretch, index));
  }
  return probes;
}

std::optional<Gap> CastCases::gap_for(std::size_t group) const {
  // All inputs of a gap have the results of any one.
  const auto like = [this](const Probe& sample, Rank first, std::uint64_t size) {
    return Gap{size, [=, this](std::uint64_t position) {
                 Probe probe = sample;
                 probe.x = signature.from.encode(of(sample).negative, first + position);
                 return probe;
               }};
  };
  const Stretch& own = cast[group];
  if (own.whole_gaps() > 0) return like(cast.probe(group, 1), own.first_rank, std::uint64_t{1} << own.dropped);
  // Otherwise it is the gap next to zero, where inputs lie closest.
  std::optional<Gap> gap;
  for (const std::size_t stretch : inexact(Region::near_zero)) {
    const Stretch& in = cast[stretch];
    if (in.negative == own.negative && !options.at) gap = like(cast.probe(stretch, 0), 0, in.first_rank + in.size);
  }
  return gap && may_run(gap->at(1).x) ? gap : std::nullopt;
}

void CastCases::pick_from_gap(const Probe& first, Random random, std::span<Code> numbers) const {
  const Stretch& in = cast.of(first);
  const Code start = in.code(first.index - 1);
  const Code step = in.step;
  const std::uint64_t mask = low_mask(in.dropped);
  for (Code& code : numbers) code = start + (random.next() & mask) * step;
}

Measurement CastCases::measure(const Probe& probe, bool whole_gap, Fixed up, std::optional<Sample> sample) const {
  return whole_gap ? ledger.measure_gap(probe.stretch, probe.index - 1, up, sample)
                   : ledger.measure(probe.stretch, probe.index, up, sample);
}

Wide CastCases::input_count() const {
  Wide inputs = 0;
  for (const std::size_t stretch : scope) inputs += cast[stretch].size;
  return inputs;
}

}  // namespace sraudit
