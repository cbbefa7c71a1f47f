#include <sraudit/cli/request.hpp>

#include <fmt/format.h>
#include <sraudit/cli/arithmetic_options.hpp>
#include <sraudit/cli/quantiser_options.hpp>
#include <sraudit/cli/values.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/workspace.hpp>

namespace sraudit::cli {
namespace {

Code input_code(const Arguments& arguments, const Format& from) {
  const std::string text = lower_case(arguments["--at"]);
  if (text.starts_with("0x") && text.find('p') == std::string::npos) return *whole_number(arguments, "--at");
  if (text == "nan" && from.has_nan()) return from.quiet_nan();
  if ((text == "inf" || text == "-inf") && from.has_infinity) return from.infinity(text == "-inf");
  const Rational value = *number(arguments, "--at");
  if (const auto code = from.code_of(value)) return value == 0 ? from.encode(text.starts_with('-'), 0) : *code;
  if (value.abs() > from.largest())
    throw InputError(fmt::format("--at {} is outside the range of {}", text, from.name));
  throw InputError(
      fmt::format("--at {0} is no value of {1}: 'sraudit oracle {0} --to {1}' shows the nearest", text, from.name));
}

Contract contract_of(const Arguments& arguments) {
  Contract contract{.layout = lower_case(arguments.find("--layout").value_or("")),
                    .tolerance = number(arguments, "--tolerance"),
                    .mean_tolerance = number(arguments, "--mean-tolerance"),
                    .overflow = choice<Overflow>(arguments, "--overflow", {"saturate", "inf", "nan"}),
                    .flush = choice<Flush>(arguments, "--flush-to-zero",
                                           {"none", "detect", "before", "after", "unbounded", "inputs", "gap"})
                                 .value_or(Flush::none),
                    .zero_sign = choice<ZeroSign>(arguments, "--zero-sign", {"keep", "positive"}),
                    .below_range = choice<BelowRange>(arguments, "--below-range", {"saturate", "nan"})};
  if (const auto expect = arguments.find("--expect"); expect && lower_case(*expect) != "ideal")
    contract.expect = parse_finite_rule(*expect);
  return contract;
}

Options options_of(const Arguments& arguments, const Format& from) {
  Options options{.contract = contract_of(arguments), .command = arguments.command};
  options.effort =
      choice<Effort>(arguments, "--effort", {"quick", "standard", "sweep", "complete"}).value_or(options.effort);
  if (const auto alpha = number(arguments, "--alpha")) options.alpha = alpha->to_double();
  options.seed = whole_number(arguments, "--seed").value_or(options.seed);
  options.budget = whole_number(arguments, "--budget", 1);
  options.threads = static_cast<int>(
      std::min<std::uint64_t>(whole_number(arguments, "--threads", 1).value_or(0), Workspace::most_threads + 1));
  options.certify = number(arguments, "--certify");
  if (arguments.find("--at")) options.at = input_code(arguments, from);
  options.word = whole_number(arguments, "--word");
  return options;
}

}  // namespace

AuditRequest audit_request(const Arguments& arguments, bool is_python) {
  KernelRequest request{.name = arguments.find("KERNEL").value_or(""),
                        .from = parse_format(arguments["--from"]),
                        .to = destination_of(arguments),
                        .output = choice<sraudit::Output>(arguments, "--output", {"code", "value"})
                                      .value_or(is_python ? sraudit::Output::value : sraudit::Output::code),
                        .scalar = arguments.find("--scalar").has_value(),
                        .array = lower_case(arguments.find("--array").value_or("numpy"))};
  if (const auto random = arguments.find("--random")) request.randomness = Randomness::parse(*random);
  request.shape = {
      .op = choice<Op>(arguments, "--op", {op_names.begin(), op_names.end()}).value_or(Op::cast),
      .lanes = 1 << word_among(arguments, "--lanes", {"1", "2", "4"}).value_or(0),
      .packing = choice<Packing>(arguments, "--pack", {"none", "low-first", "high-first"}).value_or(Packing::none)};
  Options options = options_of(arguments, request.from);
  request.seed = options.seed;
  if (is_python) {
    if (request.scalar) throw InputError("a Python kernel takes arrays: drop --scalar, and wrap it in numpy.vectorize");
    if (options.threads > 1) throw InputError("a Python kernel runs on one thread: drop --threads");
    options.threads = 1;
  } else if (arguments.find("--array")) {
    throw InputError("--array is for a Python kernel, named as path/file.py:function");
  }
  AuditRequest whole{request, options};
  read_arithmetic(arguments, whole);
  read_quantiser(arguments, whole);
  return whole;
}

std::vector<Option> signature_options() {
  // clang-format off
  return {
    {"--from", "FORMAT", "The format of the inputs", Option::Use::required},
    {"--to", "FORMAT", "The format that they are rounded to", Option::Use::required},
    {"--random", "KIND", "bits:N, seed, seed:64 or hidden; only a built-in kernel can do without"},
    {"--output", "FORM", "code (default), or value for results held in the source format (default in Python)"},
    {"--lanes", "N", "One word serves 2 or 4 elements"},
    {"--pack", "ORDER", "Two 4-bit results share a byte: low-first or high-first"},
  };
  // clang-format on
}

std::vector<Option> contract_options() {
  // clang-format off
  return {
    {"--expect", "RULE", "ideal (default), RULE:N or RULE:N:signed"},
    {"--layout", "BITS", "Which bits of the word are the rule's: low, high or H:L, then -reversed, -inverted"},
    {"--tolerance", "GAPS", "The error in probability that fails (2^-16; equality with --expect RULE:N)"},
    {"--mean-tolerance", "GAPS", "The same for a gap's mean error"},
    {"--overflow", "POLICY", "saturate, inf or nan; judged only if given"},
    {"--flush-to-zero{detect}", nullptr, "Declare a flush; =before, =after, =unbounded, =inputs or =gap says which"},
    {"--zero-sign", "POLICY", "keep or positive; judged only if given"},
    {"--below-range", "POLICY", "saturate or nan, for an unsigned format; judged only if given"},
    {"--alpha", "P", "The chance that a right kernel fails (1e-6)"},
  };
  // clang-format on
}

std::vector<Option> joined(std::initializer_list<std::vector<Option>> groups) {
  std::vector<Option> all;
  for (const std::vector<Option>& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace sraudit::cli
