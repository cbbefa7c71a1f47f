#include <sraudit/audit/breakdown.hpp>

#include <fmt/format.h>
#include <sraudit/audit/remedies.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/operation.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/lengths.hpp>
#include <sraudit/properties/run/runner.hpp>
#include <utility>

namespace sraudit {
namespace {

/// Makes the call at each length in turn, and returns the first at which it fails.
std::optional<std::size_t> first_failure(Host& host, const SavedCall& call, const std::vector<std::size_t>& lengths) {
  const Host::Ending ending = host.run(
      [&](Kernel& kernel, Workspace& workspace, const Publish&) {
        Runner runner(kernel, workspace, 0);
        for (const std::size_t length : lengths) runner.run(runner.restore(call, length));
      },
      true);
  if (ending.failure.empty()) return std::nullopt;
  return ending.calls.empty() ? lengths.back() : ending.calls.front().size();
}

bool fails(Host& host, const SavedCall& call) { return first_failure(host, call, {call.size()}).has_value(); }

/// The shortest start of a call that fails. Lengths are tried upward, so that a round costs one hang at most.
std::optional<SavedCall> shortest_start(Host& host, const SavedCall& call) {
  constexpr std::size_t per_round = 32;
  std::size_t good = 0;
  std::size_t bad = call.size();
  for (bool first_round = true; first_round || bad > good + 1; first_round = false) {
    const std::size_t step = std::max<std::size_t>((bad - good + per_round - 1) / per_round, 1);
    std::vector<std::size_t> lengths;
    for (std::size_t length = good + step; length < bad; length += step) lengths.push_back(length);
    lengths.push_back(bad);
    const auto failed = first_failure(host, call, lengths);
    if (!failed) return first_round ? std::nullopt : std::optional(call.slice(0, bad));
    bad = *failed;
    good = bad == 0 ? 0 : good + (bad - good - 1) / step * step;
  }
  return call.slice(0, bad);
}

}  // namespace

Breakdown diagnose(Host& host, const Host::Ending& ending, const Options& options) {
  const Signature& signature = ending.part.value().signature;
  const std::size_t line_end = ending.failure.find('\n');
  Breakdown breakdown{{.cause = ending.hung ? Cause("hangs") : Cause("fails-to-run"),
                       .message = "the kernel " + ending.failure.substr(0, line_end),
                       .expected = "every call returns its results, without an error",
                       .replay = options.command,
                       .traceback = line_end == std::string::npos ? "" : ending.failure.substr(line_end + 1)}};
  Finding& finding = breakdown.finding;
  if (!ending.calls.empty() && ending.calls.front().tensor.is_set) {
    breakdown.reproduced = breakdown.is_of_tensor = true;
    finding.observed = fmt::format("on {}, after flat calls went well", ending.calls.front().tensor.name());
    if (signature.shape.tensors.kind == Tensors::Kind::any) finding.accept = "--shape flat";
    return breakdown;
  }
  if (const std::size_t length = ending.calls.empty() ? 0 : ending.calls.front().uncopied; length > 0) {
    // Calls come in rising lengths, and every size class has one.
    breakdown.reproduced = true;
    breakdown.longest = std::max<std::uint64_t>(std::bit_floor(length - 1) / 2, least_longest(signature));
    finding.observed = fmt::format("in a call of {} elements, after shorter ones went well", count_text(length));
    finding.accept = "--longest " + std::to_string(*breakdown.longest);
    return breakdown;
  }
  std::optional<SavedCall> failing;
  for (const SavedCall& call : ending.calls) {
    failing = shortest_start(host, call);
    if (failing) break;
  }
  breakdown.reproduced = failing.has_value();
  if (!failing && !ending.calls.empty()) failing = ending.calls.front();
  if (!failing || failing->size() == 0) {
    const bool on_device = ending.part->result.provenance.contains("device");
    finding.observed = failing     ? "in a call of 0 elements"
                       : on_device ? "while the device was running every word"
                                   : "outside any call, so an earlier one may have damaged memory";
    return breakdown;
  }

  // The last element is to blame if the call goes well with the first input in its place, or with zero.
  const std::size_t length = failing->size();
  const std::size_t index = breakdown.reproduced ? length - 1 : 0;
  const Op op = signature.shape.op;
  SavedCall other = *failing;
  Operands codes{};
  for (std::size_t i = 0; i < arity(op); ++i)
    codes.at(i) = std::exchange(other.operands.at(i)[index], other.operands.at(i)[0]);
  const Code x = codes[0];
  if (other.operands[0][index] == x) other.operands[0][index] = x == 0 ? 1 : 0;
  const bool by_input = breakdown.reproduced && !fails(host, other);
  const bool alone = breakdown.reproduced && (length == 1 ? by_input : fails(host, failing->slice(index, 1)));

  const Source source{failing->words.empty() ? 0 : failing->words[index], failing->seed};
  Witness& witness = finding.witness.emplace(witness_of(signature, codes, source));
  witness.index = alone ? 0 : index;
  witness.length = alone ? 1 : length;
  const std::string input = fmt::format("{}{}", operands_text(signature, std::span(codes).first(arity(op))),
                                        witness.word   ? " with the word " + *witness.word
                                        : witness.seed ? " with the seed " + *witness.seed
                                                       : "");
  const std::string call = fmt::format("a call of {} element{}{}", length, length == 1 ? "" : "s",
                                       failing->shift == 0 ? "" : " on arrays that are not aligned to 64 bytes");
  if (alone) {
    finding.observed = "on " + input;
    finding.replay = replay_of(options, witness);
  } else if (breakdown.reproduced) {
    finding.observed = fmt::format("in {} that ends with {}", call, input);
  } else {
    finding.observed = fmt::format("in {} that starts with {}, but not when that call is made again", call, input);
  }
  const bool by_length = breakdown.reproduced && !by_input && failing->shift == 0;
  if (by_length && !ending.hung) breakdown.multiple_of = working_multiple(host, options, length);
  if (breakdown.multiple_of) {
    finding.accept = fmt::format("--multiple-of {}", *breakdown.multiple_of);
    return breakdown;
  }
  // A quantiser's failure may come of a whole block, or of its scale.
  if (breakdown.reproduced && !options.at && !ending.hung && (by_input || op != Op::cast)) {
    auto [contract, flags] = working_ranges(host, options, signature);
    finding.accept = std::move(flags);
    if (!finding.accept.empty()) breakdown.narrowed = std::move(contract);
  }
  if (by_length && !breakdown.narrowed && !alone && length > least_longest(signature)) {
    breakdown.longest = std::max<std::uint64_t>(std::bit_floor(length - 1), least_longest(signature));
    finding.accept = "--longest " + std::to_string(*breakdown.longest);
  }
  if (!by_input || op >= Op::quantise) return breakdown;
  if (op != Op::cast) {
    breakdown.area = Operation(signature, {}).area(codes);
  } else if (signature.from.decode(x).kind != Class::invalid) {
    const Cast cast(signature, {});
    breakdown.area = Area::of(cast.of(cast.probe_of(x)));
  }
  return breakdown;
}

}  // namespace sraudit
