#include <sraudit/properties/findings/findings.hpp>

#include <fmt/ranges.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

namespace {

/// Whether a draw was made in a call of another length than those of `--at`.
bool is_of_odd_call(const CaseSet& cases, const Source& source) {
  return !cases.signature.randomness.has_words() && source.line == 0 && source.length > 1 &&
         (source.length % Runner::vector_length != 0 || source.length > Prober::call_length);
}

}  // namespace

Witness witness_of(const Signature& signature, std::span<const Code> operands, std::optional<Source> source) {
  Witness witness{signature.from.hex(operands[0]), signature.from.describe(operands[0])};
  for (std::size_t i = 1; i < arity(signature.shape.op); ++i)
    witness.operands.push_back(operand_format(signature, i).hex(operands[i]));
  if (!source) return witness;
  if (source->line != 0) witness.line = source->line;
  if (signature.randomness.has_words()) {
    witness.word = fmt::format("{:#x}", source->word);
    return witness;
  }
  if (signature.randomness.has_seed()) witness.seed = fmt::format("{:#x}", source->seed);
  witness.index = source->lane;
  witness.length = source->length;
  return witness;
}

Witness witness_of(const CaseSet& cases, const Probe& probe, std::optional<Source> source) {
  return witness_of(cases.signature, cases.operands(probe.x), source);
}

void place_in(Finding& finding, const Tensor& tensor, std::size_t place) {
  const auto listed = [](const Tensor::Index& numbers) {
    return std::vector<std::uint64_t>(numbers.begin(), numbers.end());
  };
  Witness& witness = finding.witness.value();
  witness.index = place, witness.length = tensor.size();
  witness.shape = listed(tensor.extents()), witness.strides = listed(tensor.memory().strides);
  witness.indices = listed(tensor.index_of(place));
}

std::string name_input(const CaseSet& cases, const Probe& probe) {
  return operands_text(cases.signature, cases.operands(probe.x));
}

std::string name_result(const CaseSet& cases, Code y) {
  const Signature& signature = cases.signature;
  if (!signature.holder) return input_text(signature.result_format(), y);
  // The kernel never saw the holder's codes.
  const Decoded got = cases.read(y);
  return got.kind == Class::finite ? input_text(signature.to, signature.to.encode(got.negative, got.rank))
                                   : signature.holder->describe(y);
}

std::string name_results(const CaseSet& cases, const Probe& probe) {
  return name_result(cases, probe.down) + (probe.up == probe.down ? "" : " or " + name_result(cases, probe.up));
}

std::string name_source(const CaseSet& cases, const Source& source) {
  const std::string line = source.line == 0 ? "" : fmt::format("on line {}, ", source.line);
  if (cases.signature.randomness.has_words()) return fmt::format("{}with the word {:#x}", line, source.word);
  const std::string place = fmt::format("at index {}{}", source.lane,
                                        is_of_odd_call(cases, source) ? fmt::format(" of {}", source.length) : "");
  if (!cases.signature.randomness.has_seed()) return line + place;
  return fmt::format("{}with the seed {:#x} {}", line, source.seed, place);
}

std::string describe_frequency(const CaseSet& cases, const Measurement& input) {
  if (const auto& sample = input.sample) {
    return fmt::format("in {} of {} draws (probability {:.6g} to {:.6g})", count_text(sample->ups),
                       count_text(sample->draws), sample->interval.low, sample->interval.high);
  }
  const int bits = cases.signature.randomness.bits;
  const auto words = [&](Fixed share) { return count_text(static_cast<Wide>(share) >> (fixed_bits - bits)); };
  if (bits > 16 && input.up != certain && input.up > certain - certain / 1024)
    return fmt::format("for all but {} of the 2^{} words", words(certain - input.up), bits);
  if (bits > 16)
    return fmt::format("for {} of the 2^{} words",
                       input.up == 0         ? "none"
                       : input.up == certain ? "all"
                                             : share_text(to_rational(input.up)),
                       bits);
  return fmt::format("for {} of {} words", words(input.up), count_text(Wide{1} << bits));
}

std::string replay_of(const Options& options, const Witness& witness) {
  if (options.command.empty() || options.at) return options.command;
  std::string command = options.command + " --at " + witness.code;
  for (std::size_t i = 0; i < witness.operands.size(); ++i)
    command += fmt::format(" --at{} {}", i + 2, witness.operands[i]);
  return witness.word && options.half == Options::Half::both ? command + " --word " + *witness.word : command;
}

Finding finding_on(const CaseSet& cases, Cause cause, std::string message, const Probe& probe,
                   std::optional<Source> source) {
  Finding finding{.cause = cause, .message = std::move(message), .witness = witness_of(cases, probe, source)};
  if (!source || !is_of_odd_call(cases, *source)) finding.replay = replay_of(cases.options, *finding.witness);
  return finding;
}

Finding wrong_result(const CaseSet& cases, Cause cause, const std::string& does, const Stray& seen,
                     const std::string& should_give) {
  const bool is_unwritten = seen.y == (poison & low_mask(8 * cases.signature.result_format().bytes()));
  Finding finding = finding_on(cases, cause, "the kernel " + does, seen.probe, seen.source);
  finding.expected = fmt::format("{} should give {}", name_input(cases, seen.probe), should_give);
  finding.observed = fmt::format("{} it gives {}{}", name_source(cases, seen.source), name_result(cases, seen.y),
                                 is_unwritten ? ", or writes nothing" : "");
  return finding;
}

Finding misplaced_result(const CaseSet& cases, const Stray& seen) {
  const Probe& probe = seen.probe;
  const bool went_up = cases.judge(probe, seen.y) == Outcome::up;
  return wrong_result(
      cases, "other-layout",
      fmt::format("does not follow {} on {}", cases.reference.name(),
                  cases.declared_layout(false)->describe(most_random_bits)),
      seen,
      !went_up && probe.up == probe.down ? "the next value" : name_result(cases, went_up ? probe.down : probe.up));
}

Finding wrong_probability(const CaseSet& cases, Cause cause, const std::string& does, const std::string& off_by,
                          const Probe& probe, const Measurement& seen, const Rational& due) {
  const std::string from = cases.reference.rule ? " from " + cases.reference.name() : "";
  Finding finding = finding_on(cases, cause, fmt::format("{}: off by {}{}", does, off_by, from), probe);
  finding.expected =
      fmt::format("{} should give {} with probability {}", name_input(cases, probe), name_result(cases, probe.up),
                  due < 1 && 1 - due < Rational::power_of_two(-50) ? "1 - " + share_text(1 - due) : share_text(due));
  finding.observed = "it does so " + describe_frequency(cases, seen);
  return finding;
}

Finding asymmetry(const CaseSet& cases, const Probe& one, const Probe& other, const Asymmetry& seen) {
  const char* both = cases.signature.shape.op == Op::cast ? "x and -x" : "a result and its negative";
  Finding finding =
      finding_on(cases, "asymmetry", fmt::format("{} go away from zero with different probabilities", both), one);
  finding.expected =
      fmt::format("{} goes away from zero {}", name_input(cases, one), describe_frequency(cases, seen.one));
  finding.observed = fmt::format("{} does so {}", name_input(cases, other), describe_frequency(cases, seen.other));
  return finding;
}

void blame_unrepeatable(const CaseSet& cases, Scorecard& card, const Stray& seen, Code other) {
  if (card[CheckId::batch].failed()) return;
  card[CheckId::batch].findings.push_back(
      {.cause = Cause("unrepeatable"),
       .message = "one input and word gave different results",
       .witness = witness_of(cases, seen.probe, seen.source),
       .expected = fmt::format("{} {} should always give the same", name_input(cases, seen.probe),
                               name_source(cases, seen.source)),
       .observed = fmt::format("it gave {} and {}", name_result(cases, seen.y), name_result(cases, other))});
}

void Extent::add(Region region, bool negative, std::optional<int> exponent) {
  regions.insert(region);
  signs.insert(negative);
  if (exponent) exponents.insert(*exponent);
}

void Extent::cover(Finding& finding) const {
  finding.exponents.assign(exponents.begin(), exponents.end());
  finding.regions.clear();
  for (const Region region : regions) finding.regions.emplace_back(name_of(region));
}

}  // namespace sraudit
