#include <sraudit/properties/calls/execution.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/operation.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/findings/findings.hpp>

namespace sraudit {
namespace {

/// Makes the call at each length in turn, and returns the first at which it fails.
std::optional<std::size_t> first_failure(Host& host, const SavedCall& call, const std::vector<std::size_t>& lengths) {
  const Host::Ending ending = host.run(
      [&](Kernel& kernel, Workspace& workspace, const Host::Publish&) {
        Runner runner(kernel, workspace, 0);
        for (const std::size_t length : lengths) runner.run(runner.restore(call, length));
      },
      true);
  if (ending.failure.empty()) return std::nullopt;
  return ending.calls.empty() ? lengths.back() : ending.calls.front().x.size();
}

bool fails(Host& host, const SavedCall& call) { return first_failure(host, call, {call.x.size()}).has_value(); }

/// The shortest start of a call that fails. Lengths are tried upward, so that a round costs one hang at most.
std::optional<SavedCall> shortest_start(Host& host, const SavedCall& call) {
  constexpr std::size_t per_round = 32;
  std::size_t good = 0;
  std::size_t bad = call.x.size();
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

/// The signature with the operation and the further operands that a result names.
Signature with_operands(Signature signature, const Result& result) {
  signature.shape.op = static_cast<Op>(std::ranges::find(op_names, result.operation) - op_names.begin());
  for (std::size_t i = 1; i < arity(signature.shape.op); ++i) {
    signature.shape.operands.push_back(
        {std::string(operand_names.at(i)), parse_format(result.provenance.at(fmt::format("from{}", i + 1)))});
  }
  return signature;
}

}  // namespace

Breakdown diagnose(Host& host, const Host::Ending& ending, const Signature& signature, const Options& options) {
  const std::size_t line_end = ending.failure.find('\n');
  Breakdown breakdown{{.message = "the kernel " + ending.failure.substr(0, line_end),
                       .expected = "every call returns its results, without an error",
                       .replay = options.command,
                       .traceback = line_end == std::string::npos ? "" : ending.failure.substr(line_end + 1)}};
  Finding& finding = breakdown.finding;
  std::optional<SavedCall> failing;
  for (const SavedCall& call : ending.calls) {
    failing = shortest_start(host, call);
    if (failing) break;
  }
  breakdown.reproduced = failing.has_value();
  if (!failing && !ending.calls.empty()) failing = ending.calls.front();
  if (!failing || failing->x.empty()) {
    const bool on_device = ending.result && ending.result->provenance.contains("device");
    finding.observed = failing     ? "in a call of 0 elements"
                       : on_device ? "while the device was running every word"
                                   : "outside any call, so an earlier one may have damaged memory";
    return breakdown;
  }

  // The last element is to blame if the call goes well with the first input in its place, or with zero.
  const std::size_t length = failing->x.size();
  const std::size_t index = breakdown.reproduced ? length - 1 : 0;
  const Code x = failing->x[index];
  SavedCall other = *failing;
  other.x[index] = failing->x[0] != x ? failing->x[0] : x == 0 ? 1 : 0;
  const Signature whole = with_operands(signature, *ending.result);
  const std::vector<Port>& further = whole.shape.operands;
  for (std::size_t i = 0; i < further.size(); ++i) other.operands.at(i)[index] = failing->operands.at(i)[0];
  const bool by_input = breakdown.reproduced && !fails(host, other);
  const bool alone = breakdown.reproduced && (length == 1 ? by_input : fails(host, failing->slice(index, 1)));

  Witness& witness = finding.witness.emplace(Witness{signature.from.hex(x), signature.from.describe(x)});
  if (!failing->words.empty()) witness.word = fmt::format("{:#x}", failing->words[index]);
  if (signature.randomness.has_seed()) witness.seed = fmt::format("{:#x}", failing->seed);
  witness.index = alone ? 0 : index;
  witness.length = alone ? 1 : length;
  std::string operands = "x = " + input_text(signature.from, x);
  Operands codes{x};
  std::string at = " --at " + witness.code;
  for (std::size_t i = 0; i < further.size(); ++i) {
    const Code code = failing->operands.at(i)[index];
    codes.at(i + 1) = code;
    witness.operands.push_back(further[i].format.hex(code));
    operands += fmt::format(", {} = {}", operand_names.at(i + 1), input_text(further[i].format, code));
    at += fmt::format(" --at{} {}", i + 2, witness.operands.back());
  }
  const std::string input = fmt::format("{}{}", operands,
                                        witness.word   ? " with the word " + *witness.word
                                        : witness.seed ? " with the seed " + *witness.seed
                                                       : "");
  const std::string call = fmt::format("a call of {} element{}{}", length, length == 1 ? "" : "s",
                                       failing->shift == 0 ? "" : " on arrays that are not aligned to 64 bytes");
  if (alone) {
    finding.observed = "on " + input;
    if (!options.command.empty() && !options.at)
      finding.replay += at + (witness.word ? " --word " + *witness.word : "");
  } else if (breakdown.reproduced) {
    finding.observed = fmt::format("in {} that ends with {}", call, input);
  } else {
    finding.observed = fmt::format("in {} that starts with {}, but not when that call is made again", call, input);
  }
  if (!by_input || whole.shape.op >= Op::quantise) return breakdown;
  if (whole.shape.op != Op::cast) {
    breakdown.area = Operation(whole, {}).area(codes);
  } else if (signature.from.decode(x).kind != Class::invalid) {
    const Cast cast(signature, {});
    breakdown.area = Area::of(cast.of(cast.probe_of(x)));
  }
  return breakdown;
}

Check judge_execution(const Session& session) { return conclude(session, CheckId::execution); }

}  // namespace sraudit
