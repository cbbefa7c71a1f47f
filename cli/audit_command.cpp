#include <sraudit/adapters/limits.hpp>
#include <sraudit/audit/audit.hpp>
#include <sraudit/cli/commands.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/trial.hpp>
#include <sraudit/request/inference.hpp>
#include <sraudit/request/scalar_types.hpp>
#include <sraudit/request/values.hpp>
#include <sraudit/sharing/ranks.hpp>
#include <sraudit/supervisor/child_host.hpp>
#include <sraudit/supervisor/interruption.hpp>

namespace sraudit::cli {
namespace {

/// Every option that a result depends on.
Identity plan_of(const Arguments& arguments, const AuditRequest& request) {
  Identity plan;
  for (const Option& option : audit_syntax().options) {
    const std::string name = typed_name(option);
    if (arguments.find(name) && option.use != Option::Use::incidental) plan[name] = lower_case(arguments[name]);
  }
  plan.erase("KERNEL");
  plan.erase("--timeout");
  plan.erase("--longest");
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
  require_effect(!kernel.randomness || kernel.randomness->has_words() || options.effort == Effort::sweep,
                 "--checkpoint", "sampling is not saved, and only --effort sweep does more without --random bits:N");
  return *name;
}

Result audit_on(Ranks* ranks, const Arguments& arguments, const std::vector<Inferred>& inferred) try {
  AuditRequest request = audit_request(arguments, names_python_kernel(arguments["KERNEL"]));
  const Launch launch = launch_of(arguments, request);

  const std::string checkpoint = checkpoint_of(arguments, request);
  // Long calls come after the passes that ranks share, and one rank's are enough for a node's memory.
  if (ranks != nullptr && ranks->own() != 0 && request.kernel.randomness && request.kernel.randomness->has_words())
    request.options.longest = std::min<std::uint64_t>(request.options.longest.value_or(1 << 22), 1 << 22);
  Result result;
  {
    ChildHost host(request.kernel, launch.open, launch.timeout, {checkpoint, ranks, plan_of(arguments, request)});
    result = audit(host, request.options);
    state_inferred(result, arguments, inferred);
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
  const std::vector<Inferred> inferred = inferred_for(arguments);
  const Result result = audit_on(ranks.get(), completed(arguments, inferred), inferred);
  // A launcher ends the whole job when any rank's status is not 0, so only the one that writes the report has another.
  return ranks && ranks->own() != 0 ? 0 : deliver(result, output);
} catch (const Dismissed&) {
  return 0;
}

}  // namespace

Result audit_result(const Arguments& arguments, const std::vector<Inferred>& inferred) {
  return audit_on(nullptr, arguments, inferred);
}

Command audit_command() { return {audit_syntax(), run_audit}; }

}  // namespace sraudit::cli
