#pragma once

#include <map>
#include <sraudit/properties/cases/case_set.hpp>
#include <sraudit/properties/ledger/scorecard.hpp>

namespace sraudit {

Group group_of(const Cast& cast, const Stretch& in);

/// A rule that was named from draws, not from counts.
struct Naming {
  /// The catalogue's behaviours that explain the draws equally well, in its order.
  std::vector<std::uint16_t> behaviours;
  std::uint64_t evaluations = 0;
};

/// A cast's inputs, and all that was seen of them. It needs no kernel, so a capture has one too.
class CastCases : public CaseSet {
 public:
  CastCases(Signature of, Options chosen, std::set<Area> left_out = {});

  /// Starts again, for the flush that the kernel turned out to have.
  void adopt(Flush flush);
  void forget() { ledger = Ledger(cast, reference, behaviours); }

  using CaseSet::near;
  Probe numbered(Code number) const final { return cast.probe_of(number); }
  Probe probe(std::size_t group, std::uint64_t index) const final { return cast.probe(group, index); }
  Probe near(std::size_t group, double v, std::uint64_t gap) const final;
  std::optional<Probe> mirror(const Probe& probe) const final { return cast.mirror(probe); }
  std::vector<Probe> landmarks(std::uint64_t count, Random& random) const final;
  /// The same, and in each gap its representable input and one near its middle, if there are at most `count` gaps.
  std::vector<Probe> landmarks_in_every_gap(std::uint64_t count, Random& random) const;
  std::vector<Probe> exact_cases(std::uint64_t each, Random& random) const final;
  std::optional<Gap> gap_for(std::size_t group) const final;
  void pick_from_gap(const Probe& first, Random random, std::span<Code> numbers) const final;
  Operands operands(Code number) const final { return {number}; }
  void load(const Call& call, std::span<const Code> numbers) const final { call.x().write(numbers); }
  Decoded read(Code y) const final { return cast.read(y); }
  Outcome judge(const Probe& probe, Code y) const final { return cast.judge(probe, y); }
  std::optional<Wide> declared_count(const Probe& probe) const final { return cast.declared_count(probe); }
  Measurement measure(const Probe& probe, bool whole_gap, Fixed up, std::optional<Sample> sample) const final;

  /// Whether the kernel may be given a stretch's inputs at all.
  bool may_run(const Stretch& in) const { return !in.is_outside && !avoided.contains(Area::of(in)); }
  bool may_run(Code x) const { return may_run(cast.of(cast.probe_of(x))); }
  /// The number of inputs in the scope.
  Wide input_count() const;

  const std::vector<Behaviour> behaviours;
  Cast cast;
  Ledger ledger;
  Scorecard card;

  /// The flush that the kernel was seen to make.
  Flush seen_flush = Flush::none;
  std::optional<Naming> naming;
  /// The normal range as sampled, where it could not be counted.
  Bias sampled_bias;
  /// For some inputs, how often they give a stray result, in words.
  std::map<Code, std::string> stray_rates;

 private:
  Outcome note_unusual(const Probe& probe, const Source& source, Code y) final { return ledger.see(probe, source, y); }
  void note_misplaced(const Stray& seen) final { ledger.misplaced(seen.probe, seen.source, seen.y); }
};

}  // namespace sraudit
