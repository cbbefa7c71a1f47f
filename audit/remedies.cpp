#include <sraudit/audit/remedies.hpp>

#include <fmt/ranges.h>
#include <cmath>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/audit/plain_calls.hpp>
#include <sraudit/properties/contract/ranges.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

using quantiser::code_toward_zero;
using quantiser::Real;
using quantiser::real_of;

/// Gives an operand each code in turn, and returns the place of the first on which the kernel fails.
std::optional<std::size_t> first_failing_code(Host& host, const Options& options, const Array& operand,
                                              const std::vector<Code>& codes) {
  const Host::Ending ending = host.run(
      [&](Kernel& kernel, Workspace& workspace, const Publish&) {
        Runner runner(kernel, workspace, 0);
        Random random(options.seed);
        for (const Code code : codes) {
          const Call call = plain_call(runner, kernel.signature(), options, Runner::vector_length, random);
          simd::fill(operand.of(call), call.size, code);
          runner.run(call);
        }
      },
      true);
  if (ending.failure.empty() || ending.calls.empty() || ending.calls.front().operands.size() <= operand.place)
    return std::nullopt;
  return std::ranges::find(codes, ending.calls.front().operands[operand.place].front()) - codes.begin();
}

/// From the plain magnitude on, a binade at a time and in both signs, and last the values past all binades.
std::vector<Code> ladder(const Format& format, const RankRange& held, Real plain, bool rises, bool is_signed) {
  std::vector<Code> codes;
  const auto add = [&](Code code) {
    if (held.holds_code(code) && std::ranges::count(codes, code) == 0) codes.push_back(code);
  };
  const Real end = rises ? quantiser::largest_of(format) : real_of(format, format.encode(false, 1));
  const int stride = (std::abs(std::ilogb(end) - std::ilogb(plain)) / 2048 + 1) * (rises ? 1 : -1);
  for (Real magnitude = plain;; magnitude = std::ldexp(Real{1}, std::ilogb(magnitude) + stride)) {
    const bool is_last = rises ? magnitude >= end : magnitude <= end;
    add(code_toward_zero(format, is_last ? end : magnitude));
    if (is_signed) add(code_toward_zero(format, is_last ? -end : -magnitude));
    if (is_last) break;
  }
  if (!rises && format.has_zero) add(format.encode(false, 0));
  for (const bool negative : {false, true}) {
    if (rises && (!negative || is_signed)) std::ranges::for_each(nonfinite_codes(format, negative), add);
  }
  return codes;
}

/// Returns whether it was narrowed.
bool narrow_range(Host& host, const Options& options, const Array& operand, bool is_signed,
                  std::optional<MagnitudeRange>& range) {
  const Format& format = operand.port.format;
  const RankRange held(format, range);
  const Real plain = plain_magnitude(options.contract, operand.place);
  bool is_narrower = false;
  for (const bool rises : {true, false}) {
    const std::vector<Code> codes = ladder(format, held, plain, rises, is_signed);
    const auto failing = first_failing_code(host, options, operand, codes);
    if (!failing || *failing == codes.size()) continue;
    const Real bad = std::abs(real_of(format, codes[*failing]));
    const auto good = std::ranges::find_if(codes.rend() - static_cast<std::ptrdiff_t>(*failing), codes.rend(),
                                           [&](Code code) { return std::abs(real_of(format, code)) != bad; });
    if (good == codes.rend()) return false;
    if (!range) range.emplace();
    const Rational end = quantiser::exact(std::abs(real_of(format, *good)));
    if (!rises) range->low = end;
    if (rises && std::isfinite(bad)) range->high = end;
    is_narrower = true;
  }
  return is_narrower;
}

}  // namespace

bool runs_at(Host& host, const Options& options, const std::vector<std::size_t>& lengths) {
  const auto job = [&](Kernel& kernel, Workspace& workspace, const Publish&) {
    Runner runner(kernel, workspace, 0);
    Random random(options.seed);
    for (const std::size_t length : lengths)
      runner.run(plain_call(runner, kernel.signature(), options, length, random));
  };
  return host.run(job, true).failure.empty();
}

std::optional<std::size_t> working_multiple(Host& host, const Options& options, std::size_t failing_length) {
  constexpr std::size_t most = 4096;
  const auto works = [&](std::size_t multiple) {
    return failing_length % multiple != 0 &&
           runs_at(host, options, {multiple, 2 * multiple, 3 * multiple, 7 * multiple});
  };
  if (options.multiple_of || options.longest.value_or(7 * most * 3) < 7 * most * 3 || !works(3 * most))
    return std::nullopt;
  std::size_t multiple = 3 * most;
  if (works(most)) multiple = most;
  while (multiple % 2 == 0 && multiple > 2 && works(multiple / 2)) multiple /= 2;
  return multiple;
}

std::pair<Contract, std::string> working_ranges(Host& host, const Options& options, const Signature& signature) {
  Contract contract = options.contract;
  std::vector<std::string> flags;
  const Op op = signature.shape.op;
  for (const Array& operand : inputs_of(signature)) {
    if (operand.role != Array::Role::operand || (op == Op::quantise && operand.place > 1)) continue;
    auto& range = contract.*Contract::ranges.at(operand.place);
    const bool is_signed = operand.port.format.is_signed() && op != Op::sqrt && operand.port.sharing == 1;
    if (narrow_range(host, options, operand, is_signed, range))
      flags.push_back(fmt::format("{} {}", range_option(operand.place), range_words(*range)));
  }
  return {contract, fmt::format("{}", fmt::join(flags, " "))};
}

}  // namespace sraudit
