#include <sraudit/properties/findings/findings.hpp>

#include <fmt/ranges.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {

namespace {

/// Whether a draw was made in a call of another length than those of `--at`.
bool is_of_odd_call(const Session& session, const Source& source) {
  return !session.signature.randomness.has_words() && source.line == 0 && source.length > 1 &&
         (source.length % Runner::vector_length != 0 || source.length > Session::call_length);
}

}  // namespace

Witness witness_of(const Session& session, const Probe& probe) {
  return {session.signature.from.hex(probe.x), session.signature.from.describe(probe.x)};
}

Witness witness_of(const Session& session, const Probe& probe, const Source& source) {
  Witness witness = witness_of(session, probe);
  if (source.line != 0) witness.line = source.line;
  if (session.signature.randomness.has_words()) {
    witness.word = fmt::format("{:#x}", source.word);
    return witness;
  }
  if (session.signature.randomness.has_seed()) witness.seed = fmt::format("{:#x}", source.seed);
  witness.index = source.lane;
  witness.length = source.length;
  return witness;
}

Witness witness_of(const Session& session, std::span<const Code> operands, std::optional<Source> source) {
  const Probe first{.x = operands[0]};
  Witness witness = source ? witness_of(session, first, *source) : witness_of(session, first);
  for (const Port& port : session.signature.shape.operands)
    witness.operands.push_back(port.format.hex(operands[witness.operands.size() + 1]));
  return witness;
}

std::string name_input(const Session& session, const Probe& probe) {
  return "x = " + input_text(session.signature.from, probe.x);
}

std::string name_result(const Session& session, Code y) {
  const Signature& signature = session.signature;
  if (!signature.holder) return input_text(signature.result_format(), y);
  // The kernel never saw the holder's codes.
  const Decoded got = session.cast.read(y);
  return got.kind == Class::finite ? input_text(signature.to, signature.to.encode(got.negative, got.rank))
                                   : signature.holder->describe(y);
}

std::string name_source(const Session& session, const Source& source) {
  const std::string line = source.line == 0 ? "" : fmt::format("on line {}, ", source.line);
  if (session.signature.randomness.has_words()) return fmt::format("{}with the word {:#x}", line, source.word);
  const std::string place = fmt::format("at index {}{}", source.lane,
                                        is_of_odd_call(session, source) ? fmt::format(" of {}", source.length) : "");
  if (!session.signature.randomness.has_seed()) return line + place;
  return fmt::format("{}with the seed {:#x} {}", line, source.seed, place);
}

std::string describe_frequency(const Session& session, const Measurement& input) {
  if (const auto& sample = input.sample) {
    return fmt::format("in {} of {} draws (probability {:.6g} to {:.6g})", count_text(sample->ups),
                       count_text(sample->draws), sample->interval.low, sample->interval.high);
  }
  const int bits = session.signature.randomness.bits;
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

std::string replay_of(const Session& session, const Probe& probe, std::optional<Source> source) {
  const Options& options = session.options;
  if (options.command.empty() || options.at || (source && is_of_odd_call(session, *source))) return options.command;
  const std::string word =
      source && session.signature.randomness.has_words() ? fmt::format(" --word {:#x}", source->word) : "";
  return fmt::format("{} --at {}{}", options.command, session.signature.from.hex(probe.x), word);
}

void set_extent(const Session& session, CheckId id, std::span<const std::size_t> stretches, Finding& finding) {
  std::set<int> exponents;
  std::set<Region> regions;
  std::set<bool> signs;
  double inputs = 0;
  for (const std::size_t stretch : stretches) {
    const Stretch& in = session.cast[stretch];
    if (in.first_rank != 0) exponents.insert(in.exponent);
    regions.insert(in.region);
    signs.insert(in.negative);
    inputs += static_cast<double>(in.size);
  }
  finding.exponents.assign(exponents.begin(), exponents.end());
  if (session.options.at) return;
  std::vector<std::string_view> names;
  std::ranges::transform(regions, std::back_inserter(names), [](Region region) { return name_of(region); });
  const std::string binades =
      exponents.empty()
          ? ""
          : fmt::format("source exponent{} {}; ", exponents.size() == 1 ? "" : "s", ranges_text(finding.exponents));
  // Only a run of every input shows where a fault is not.
  const bool is_all = session.status(id).covered >= (id == CheckId::mean_bias ? Evidence::complete : Evidence::sweep);
  finding.extent = fmt::format("{}{}{}; {}", is_all ? "" : "seen in ", binades, fmt::join(names, ", "),
                               signs.size() == 2 ? "both signs"
                               : *signs.begin()  ? "negative"
                                                 : "positive");
  if (!exponents.empty())
    finding.extent += fmt::format("; {} {:.3g}% of all inputs", is_all ? "within" : "those binades hold",
                                  std::ldexp(100 * inputs, -session.signature.from.bits));
}

std::string flush_flag(const Session& session) {
  if (session.seen_flush == Flush::none || session.seen_flush == session.judged_flush) return {};
  return session.seen_flush == Flush::gap ? "--flush-to-zero=gap" : "--flush-to-zero";
}

Check conclude(const Session& session, CheckId id, std::vector<Finding> findings, std::string summary,
               bool fails_with_another) {
  const Status& status = session.status(id);
  Check check{.evidence = status.covered.value_or(session.signature.randomness.has_words() ? Evidence::probed
                                                                                           : Evidence::sampled),
              .summary = std::move(summary),
              .findings = std::move(findings)};
  if (check.summary.empty()) check.summary = status.summary;
  check.findings.insert(check.findings.end(), status.findings.begin(), status.findings.end());
  if (!check.findings.empty() || fails_with_another || status.fails_with_another) {
    check.verdict = Verdict::fail;
  } else if (!status.applicable) {
    check.verdict = Verdict::not_applicable;
  } else if (status.covered && status.unresolved.empty()) {
    check.verdict = Verdict::pass;
  } else {
    check.summary = status.unresolved.empty() ? session.stopped : status.unresolved;
  }
  return check;
}

void fail_with_another(Status& status, std::string summary) {
  status.fails_with_another = true;
  status.summary = std::move(summary);
}

}  // namespace sraudit
