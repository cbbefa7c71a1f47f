#include <sraudit/cli/arithmetic_options.hpp>
#include <sraudit/cli/child_host.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/quantiser_options.hpp>
#include <sraudit/cli/values.hpp>
#include <sraudit/properties/audit.hpp>

namespace sraudit::cli {
namespace {

constexpr int default_timeout = 10;

int run_audit(const Arguments& arguments, const Output& output) { return deliver(audit_result(arguments), output); }

}  // namespace

Result audit_result(const Arguments& arguments) {
  const bool is_python = names_python_kernel(arguments["KERNEL"]);
  const auto [request, options] = audit_request(arguments, is_python);
  const Rational timeout = number(arguments, "--timeout").value_or(default_timeout);
  if (timeout <= 0) throw InputError("--timeout takes a number of seconds above 0");

  ChildHost host(request, is_python ? arguments.open_python : open_kernel, timeout.to_double());
  return audit(host, options);
}

Command audit_command() {
  // clang-format off
  const std::vector<Option> kernel{
    {"KERNEL", "", "path/lib.so:symbol, path/file.py:function, exec:COMMAND, builtin:RULE:N or builtin:NAME", Option::Use::required},
    {"--scalar", nullptr, "The function takes one element and returns one"},
    {"--array", "KIND", "What a Python kernel takes: numpy (default), torch or jax, or with a device, torch:cuda"},
  };
  const std::vector<Option> run{
    {"--effort", "LEVEL", "quick, standard (default), sweep or complete"},
    {"--certify", "GAPS", "Draw until the bias is bounded by this"},
    {"--seed", "S", "Chooses the probes (1)"},
    {"--budget", "N", "The most evaluations to make, such as 2^30"},
    {"--threads", "T", "Default: every core with --random bits:N, otherwise one; always one in Python", Option::Use::incidental},
    {"--timeout", "SECONDS", "How long a call may stall before it counts as a hang (10)"},
    {"--at", "X", "Audit only this input, a value or a 0x code, and its negative"},
    {"--word", "W", "With --at: run only this random word"},
  };
  return {"audit", "Check a kernel, and say what it really does", run_audit,
     joined({kernel, signature_options(), contract_options(), run, arithmetic_options(), quantiser_options()}),
     "  sraudit audit builtin:fastest:3 --from bfloat16 --to e5m2\n"
     "  sraudit audit ./libcast.so:to_bf16 --from binary32 --to bfloat16 --random bits:16\n"
     "  sraudit audit ./libcast.so:to_e4m3 --from binary32 --to e4m3 --random seed --json result.json\n"
     "  sraudit audit cast.py:to_bf16 --from float32 --to bfloat16 --random hidden --array torch\n\n"
     "Exit status: 0 pass, 1 fail, 2 could not run, 3 inconclusive.", Command::Forms::report};
  // clang-format on
}

}  // namespace sraudit::cli
