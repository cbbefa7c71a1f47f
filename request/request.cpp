#include <sraudit/request/request.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/findings/below_range.hpp>
#include <sraudit/properties/run/workspace.hpp>
#include <sraudit/request/arithmetic_options.hpp>
#include <sraudit/request/quantiser_options.hpp>
#include <sraudit/request/scalar_types.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit {
namespace {

std::optional<Special> special_of(const Arguments& arguments, const std::string& option) {
  if (lower_case(arguments.find(option).value_or("")).starts_with("0x"))
    return Special{Special::Kind::code, *whole_number(arguments, option)};
  const auto kind =
      choice<Special::Kind>(arguments, option, {"nan", "signed-nan", "inf", "largest", "positive-largest", "zero"});
  return kind ? std::optional(Special{*kind}) : std::nullopt;
}

void read_expected(std::string text, Contract& contract) {
  constexpr std::string_view inclusive = ":inclusive";
  const std::string key = lower_case(text);
  if (key == "ideal") return;
  if (std::ranges::count(all_vendors(), key, &VendorInfo::name) > 0) {
    contract.vendor = key;
    return;
  }
  if (key.find(':') == std::string::npos)
    throw InputError(fmt::format(
        "--expect takes ideal, RULE:N as in fastest:16, or a name from 'sraudit list vendors', not '{}'", text));
  if (key.ends_with(inclusive)) text.resize(text.size() - inclusive.size());
  contract.expect = parse_finite_rule(text);
  contract.expect->inclusive = key.ends_with(inclusive);
}

Contract contract_of(const Arguments& arguments) {
  Contract contract{
      .layout = lower_case(arguments.find("--layout").value_or("")),
      .tolerance = number(arguments, "--tolerance"),
      .mean_tolerance = number(arguments, "--mean-tolerance"),
      .overflow = choice<Overflow>(arguments, "--overflow", {"saturate", "inf", "nan"}),
      .flush = choice<Flush>(arguments, "--flush-to-zero",
                             {"none", "detect", "before", "after", "unbounded", "inputs", "gap", "half"})
                   .value_or(Flush::none),
      .zero_sign = choice<ZeroSign>(arguments, "--zero-sign", {"keep", "positive"}),
      .below_range =
          choice<BelowRange>(arguments, "--below-range", {below_range_names.begin(), below_range_names.end()}),
      .nan_gives = special_of(arguments, "--nan-gives"),
      .infinity_gives = special_of(arguments, "--inf-gives"),
      .top_gap =
          choice<TopGap>(arguments, "--top-gap", {"reported", "rounded", "overflows"}).value_or(TopGap::reported),
      .reserved_bits = whole_number(arguments, "--reserved-bits").value_or(0),
      .shares_bits = arguments.find("--shared-bits").has_value(),
      .name = arguments.find("--contract-name").value_or("")};
  const std::size_t unjudged =
      word_among(arguments, "--unjudged", {"none", "subnormal", "overflow", "subnormal,overflow", "overflow,subnormal"})
          .value_or(0);
  contract.skips_subnormal = unjudged == 1 || unjudged > 2;
  contract.skips_overflow = unjudged >= 2;
  read_expected(arguments.find("--expect").value_or("ideal"), contract);
  return contract;
}

Options options_of(const Arguments& arguments, const Format& from) {
  Options options{.contract = contract_of(arguments), .command = arguments.command};
  options.effort =
      choice<Effort>(arguments, "--effort", {"quick", "standard", "sweep", "complete"}).value_or(options.effort);
  if (const auto alpha = number(arguments, "--alpha")) options.alpha = alpha->to_double();
  options.seed = whole_number(arguments, "--seed").value_or(options.seed);
  options.budget = whole_number(arguments, "--budget", 1);
  options.threads = static_cast<int>(whole_number(arguments, "--threads", 1, Workspace::most_threads).value_or(0));
  options.certify = number(arguments, "--certify");
  if (arguments.find("--at")) options.at = input_code(arguments, "--at", from);
  options.word = whole_number(arguments, "--word");
  return options;
}

}  // namespace

Code input_code(const Arguments& arguments, const std::string& option, const Format& from) {
  const std::string text = lower_case(arguments[option]);
  if (text.starts_with("0x") && text.find('p') == std::string::npos) return *whole_number(arguments, option);
  if (text == "nan" && from.has_nan()) return from.quiet_nan();
  if ((text == "inf" || text == "-inf") && from.has_infinity) return from.infinity(text == "-inf");
  const Rational value = *number(arguments, option);
  const bool negative = text.starts_with('-') && (value != 0 || from.is_signed());
  Wide rank = from.floor_rank(value.abs());
  if (rank <= from.largest_rank(negative)) {
    const auto below = static_cast<Rank>(rank);
    const Rational excess = value.abs() - from.magnitude(below);
    const Rational half_gap = Rational::power_of_two(from.dyadic(below).exponent - 1);
    if (excess > half_gap || (excess == half_gap && below % 2 == 1)) ++rank;
  }
  if (rank > from.largest_rank(negative) || (negative && !from.is_signed()) || (rank == 0 && !from.has_zero))
    throw InputError(fmt::format("{} {} is outside the range of {}", option, text, from.name));
  return from.encode(negative, static_cast<Rank>(rank));
}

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
      .lanes = 1 << word_among(arguments, "--lanes", {"1", "2", "4", "8", "16", "32"}).value_or(0),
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
  read_scalar_types(arguments, whole.kernel);
  return whole;
}

std::vector<Option> signature_options() {
  // clang-format off
  return {
    {"--from", "FORMAT", "The format of the inputs", Option::Use::required},
    {"--to", "FORMAT", "The format that they are rounded to", Option::Use::required},
    {"--random", "KIND", "bits:N, seed, seed:64, seed+offset or hidden; only a built-in kernel can do without"},
    {"--output", "FORM", "code (default), or value for results held in the source format (default in Python)"},
    {"--lanes", "N", "One word serves 2, 4, 8, 16 or 32 elements"},
    {"--pack", "ORDER", "Two 4-bit results share a byte: low-first or high-first"},
  };
  // clang-format on
}

std::vector<Option> contract_options() {
  // clang-format off
  return {
    {"--expect", "RULE", "ideal (default), RULE:N, RULE:N:signed, or a name from 'sraudit list vendors'"},
    {"--layout", "BITS", "Which bits of the word are the rule's: low, high or H:L, then -reversed, -inverted; commas part the slots"},
    {"--tolerance", "GAPS", "The error in probability that fails (2^-16; equality with --expect RULE:N)"},
    {"--mean-tolerance", "GAPS", "The same for a gap's mean error"},
    {"--overflow", "POLICY", "saturate, inf or nan; judged only if given"},
    {"--flush-to-zero{detect}", nullptr, "Declare a flush; =before, =after, =unbounded, =inputs, =gap or =half says which"},
    {"--zero-sign", "POLICY", "keep or positive; judged only if given"},
    {"--below-range", "POLICY", "For an unsigned format: saturate or nan (by default either), magnitude or wrap"},
    {"--nan-gives", "RESULT", "nan, signed-nan, inf, largest, positive-largest, zero, or a 0x code"},
    {"--inf-gives", "RESULT", "The same for an infinite input"},
    {"--top-gap", "POLICY", "Less than a gap past the largest value: reported (default), rounded or overflows"},
    {"--unjudged", "REGIONS", "Leave out subnormal, overflow or subnormal,overflow"},
    {"--shared-bits", nullptr, "Declare that the slots of a word depend on each other"},
    {"--reserved-bits", "MASK", "Bits of the word that must stay zero"},
    {"--contract-name", "TEXT", "What the report calls this contract"},
    {"--alpha", "P", "The chance that a right kernel fails (1e-6)"},
  };
  // clang-format on
}

std::vector<Option> joined(std::initializer_list<std::vector<Option>> groups) {
  std::vector<Option> all;
  for (const std::vector<Option>& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace sraudit
