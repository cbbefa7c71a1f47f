#pragma once

#include <sraudit/properties/arithmetic/trials.hpp>

namespace sraudit {

/// An operation's trials as cases. A case's number is the place of its trial, and so is a Measurement's index.
class OperationCases final : public CaseSet {
 public:
  OperationCases(Signature of, Options chosen, std::set<Area> left_out);

  void adopt(Trials chosen);

  using CaseSet::near;
  Probe numbered(Code number) const override;
  Probe probe(std::size_t group, std::uint64_t index) const override;
  Probe near(std::size_t group, double v, std::uint64_t gap) const override;
  std::optional<Probe> mirror(const Probe& probe) const override;
  std::vector<Probe> landmarks(std::uint64_t count, Random& random) const override;
  std::vector<Probe> exact_cases(std::uint64_t each, Random& random) const override;
  std::vector<Probe> in_every_binade(double v) const override;
  std::optional<Gap> gap_for(std::size_t group) const override;
  void pick_from_gap(const Probe& first, Random random, std::span<Code> numbers) const override;
  Operands operands(Code number) const override { return operands_[number]; }
  void load(const Call& call, std::span<const Code> numbers) const override;
  Decoded read(Code y) const override { return operation.read(y); }
  Outcome judge(const Probe& probe, Code y) const override { return operation.judge(trials.all[probe.x].target, y); }
  std::optional<Wide> declared_count(const Probe& probe) const override;
  Measurement measure(const Probe& probe, bool whole_gap, Fixed up, std::optional<Sample> sample) const override;

  std::vector<Probe> every_probe() const;
  Measurement measure(std::size_t trial, Fixed up, std::optional<Sample> sample = {}) const;
  /// The probability that the contract asks for.
  Fixed due(const OperandTrial& trial) const { return trial.target.probability(reference.rule); }
  Intricacy intricacy(std::size_t trial) const { return intricacy_of(signature, trials.all[trial]); }

  Operation operation;
  Trials trials;
  /// The simplest result that goes otherwise than the declared layout says.
  std::optional<Stray> misplaced;

 private:
  /// A group's trials with their positions, in rising order of those.
  using Members = std::vector<std::pair<std::uint64_t, std::uint32_t>>;

  Outcome note_unusual(const Probe& probe, const Source& source, Code y) override;
  void note_misplaced(const Stray& seen) override;
  void add_home();
  /// The number of a group's representable cases, which come first.
  std::size_t exact_count(std::size_t group) const;

  std::vector<Members> members_;
  /// For each trial. They are kept apart from it, so that they stay in the cache.
  std::vector<Operands> operands_;
  std::vector<std::uint32_t> group_of_;
};

}  // namespace sraudit
