#include <sraudit/adapters/limits.hpp>
#include <sraudit/cli/arithmetic_options.hpp>
#include <sraudit/cli/child_host.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/interruption.hpp>
#include <sraudit/cli/option_names.hpp>
#include <sraudit/cli/quantiser_options.hpp>
#include <sraudit/cli/ranks.hpp>
#include <sraudit/cli/scalar_types.hpp>
#include <sraudit/cli/values.hpp>
#include <sraudit/properties/audit.hpp>

namespace sraudit::cli {
namespace {

/// Every option that a result depends on.
Identity plan_of(const Arguments& arguments, const AuditRequest& request) {
  Identity plan;
  for (const Option& option : audit_command().options) {
    const std::string name = typed_name(option);
    if (arguments.find(name) && option.use != Option::Use::incidental) plan[name] = lower_case(arguments[name]);
  }
  plan.erase("KERNEL");
  plan.erase("--timeout");
  plan["--from"] = request.kernel.from.name;
  plan.try_emplace("--effort", "standard");
  plan["--seed"] = std::to_string(request.options.seed);
  return plan;
}

std::string checkpoint_of(const Arguments& arguments, const AuditRequest& request) {
  const auto name = arguments.find("--checkpoint");
  if (!name) return "";
  if (name->empty() || name == "-") throw InputError("--checkpoint takes the name of a file");
  const auto& [kernel, options] = request;
  const bool is_cast = kernel.shape.op == Op::cast && !options.contract.intermediate;
  require_effect(is_cast || kernel.shape.op >= Op::quantise, "--checkpoint", "the audit of an operation is not saved");
  require_effect(!kernel.randomness || kernel.randomness->has_words() || options.effort == Effort::sweep,
                 "--checkpoint", "sampling is not saved, and only --effort sweep does more without --random bits:N");
  return *name;
}

Result audit_on(Ranks* ranks, const Arguments& arguments) try {
  AuditRequest request = audit_request(arguments, names_python_kernel(arguments["KERNEL"]));
  const Launch launch = launch_of(arguments, request);

  const std::string checkpoint = checkpoint_of(arguments, request);
  Result result;
  {
    ChildHost host(request.kernel, launch.open, launch.timeout, {checkpoint, ranks, plan_of(arguments, request)});
    result = audit(host, request.options);
    if (const auto covered = host.shortfall()) {
      withhold_unfinished(result, *covered);
      result.notes.push_back(checkpoint.empty()
                                 ? "With --checkpoint FILE, an interrupted sweep or enumeration can be resumed."
                                 : "The same command resumes from the checkpoint '" + checkpoint + "'.");
    }
  }
  if (result.verdict != Verdict::fail || interruption() != 0 || (ranks != nullptr && ranks->own() != 0)) return result;
  question_scalar_types(arguments, request, result, [&](const AuditRequest& other) {
    ChildHost host(other.kernel, launch.open, launch.timeout);
    return audit(host, other.options);
  });
  return result;
} catch (const std::exception& error) {
  if (const auto limit = limit_behind(error)) throw LimitReached(*limit);
  throw;
}

int run_audit(const Arguments& arguments, const Output& output) try {
  const std::unique_ptr<Ranks> ranks = launched_ranks() > 1 ? std::make_unique<Ranks>() : nullptr;
  catch_interruptions();
  const Result result = audit_on(ranks.get(), arguments);
  // A launcher ends the whole job when any rank's status is not 0, so only the one that writes the report has another.
  return ranks && ranks->own() != 0 ? 0 : deliver(result, output);
} catch (const Dismissed&) {
  return 0;
}

}  // namespace

Result audit_result(const Arguments& arguments) { return audit_on(nullptr, arguments); }

Command audit_command() {
  // clang-format off
  const std::vector<Option> kernel{
    {"KERNEL", "", "path/lib.so:symbol, path/file.py:function, exec:COMMAND, builtin:RULE:N or builtin:NAME", Option::Use::required},
    {"--scalar{true}", nullptr, "The function takes one element and returns one; =_Float16, =__bf16 or =codes gives its 16-bit types"},
    {"--array", "KIND", "What a Python kernel takes: numpy (default), torch or jax, or with a device, torch:cuda"},
  };
  const std::vector<Option> run{
    {"--effort", "LEVEL", "quick, standard (default), sweep or complete"},
    {"--certify", "GAPS", "Draw until the bias is bounded by this"},
    {"--seed", "S", "Chooses the probes (1)"},
    {"--budget", "N", "The most evaluations to make, such as 2^30"},
    {"--threads", "T", "Default: every core with --random bits:N, otherwise one; always one in Python", Option::Use::incidental},
    {"--checkpoint", "FILE", "Save a sweep's or an enumeration's progress here, and resume from it", Option::Use::incidental},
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
