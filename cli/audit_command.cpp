#include <sraudit/cli/audit_command.hpp>

#include <fmt/format.h>
#include <sraudit/cli/child_host.hpp>
#include <sraudit/cli/values.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/audit.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/text.hpp>

namespace sraudit::cli {
namespace {

constexpr int default_timeout = 10;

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
  KernelRequest request{.name = arguments["KERNEL"],
                        .from = parse_format(arguments["--from"]),
                        .to = parse_format(arguments["--to"]),
                        .output = choice<sraudit::Output>(arguments, "--output", {"code", "value"})
                                      .value_or(is_python ? sraudit::Output::value : sraudit::Output::code),
                        .scalar = arguments.find("--scalar").has_value(),
                        .array = lower_case(arguments.find("--array").value_or("numpy"))};
  if (const auto random = arguments.find("--random")) request.randomness = Randomness::parse(*random);
  Options options = options_of(arguments, request.from);
  request.seed = options.seed;
  if (is_python) {
    if (request.scalar) throw InputError("a Python kernel takes arrays: drop --scalar, and wrap it in numpy.vectorize");
    if (options.threads > 1) throw InputError("a Python kernel runs on one thread: drop --threads");
    options.threads = 1;
  } else if (arguments.find("--array")) {
    throw InputError("--array is for a Python kernel, named as path/file.py:function");
  }
  return {request, options};
}

int run_audit(const Arguments& arguments, const Output& output) {
  const bool is_python = names_python_kernel(arguments["KERNEL"]);
  const auto [request, options] = audit_request(arguments, is_python);
  const Rational timeout = number(arguments, "--timeout").value_or(default_timeout);
  if (timeout <= 0) throw InputError("--timeout takes a number of seconds above 0");

  ChildHost host(request, is_python ? arguments.open_python : open_kernel, timeout.to_double());
  const Result result = audit(host, options);
  output.write(to_text(result), to_json(result));
  return result.verdict == Verdict::pass ? 0 : result.verdict == Verdict::fail ? 1 : 3;
}

}  // namespace sraudit::cli
