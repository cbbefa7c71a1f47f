#pragma once

#include <sraudit/properties/cases/case_set.hpp>
#include <sraudit/properties/ledger/scorecard.hpp>

/// The frame of a finding, for every kind of kernel.
namespace sraudit {

/// With a source, it has the word, or the seed and the place in the call, that gave a result.
Witness witness_of(const Signature& signature, std::span<const Code> operands, std::optional<Source> source = {});
Witness witness_of(const CaseSet& cases, const Probe& probe, std::optional<Source> source = {});

/// Places a finding's witness in a tensor.
void place_in(Finding& finding, const Tensor& tensor, std::size_t place);

/// "x = 5.09375 (0x40a3)", and any further operands.
std::string name_input(const CaseSet& cases, const Probe& probe);
/// "6 (0x46)", and "5 (0x45) or 6 (0x46)" for the two results of a case.
std::string name_result(const CaseSet& cases, Code y);
std::string name_results(const CaseSet& cases, const Probe& probe);
/// "with the word 0x3", "with the seed 0x1f at index 5", or "at index 5".
std::string name_source(const CaseSet& cases, const Source& source);
/// "for 0 of 8 words", or "in 12 of 4,096 fresh draws" with the interval.
std::string describe_frequency(const CaseSet& cases, const Measurement& input);

/// The command that audits just a witness, and its word if it has one. A finding without it replays the whole audit.
std::string replay_of(const Options& options, const Witness& witness);

/// A finding that shows on one case, and is replayed on it.
Finding finding_on(const CaseSet& cases, Cause cause, std::string message, const Probe& probe,
                   std::optional<Source> source = {});
/// `does` completes "the kernel ...", and `should_give` "x should give ...".
Finding wrong_result(const CaseSet& cases, Cause cause, const std::string& does, const Stray& seen,
                     const std::string& should_give);
/// A result that is a neighbor, but not the one that the declared layout gives for its word.
Finding misplaced_result(const CaseSet& cases, const Stray& seen);
Finding wrong_probability(const CaseSet& cases, Cause cause, const std::string& does, const std::string& off_by,
                          const Probe& probe, const Measurement& seen, const Rational& due);
Finding asymmetry(const CaseSet& cases, const Probe& one, const Probe& other, const Asymmetry& seen);

/// Fails `batch`, unless it has failed already, for an input and word that gave another result too.
void blame_unrepeatable(const CaseSet& cases, Scorecard& card, const Stray& seen, Code other);

/// The inputs on which a fault was seen.
struct Extent {
  std::set<Region> regions;
  std::set<int> exponents;
  std::set<bool> signs;

  void add(Region region, bool negative, std::optional<int> exponent);
  /// Sets the finding's `regions` and `exponents`.
  void cover(Finding& finding) const;
};

}  // namespace sraudit
