#include <sraudit/cli/trial.hpp>

#include <fmt/format.h>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/request/inference.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/supervisor/child_host.hpp>

namespace sraudit::cli {

std::vector<Inferred> inferred_for(const Arguments& arguments) {
  if (!names_python_kernel(arguments.find("KERNEL").value_or("")) || !needs_inference(arguments)) return {};
  // A child loads a kernel before its job. The user's cannot be opened without the options, so a built-in one stands
  // in.
  AuditRequest loadable =
      audit_request({.values = {{"KERNEL", "builtin:ideal"}, {"--from", "binary32"}, {"--to", "bfloat16"}}}, false);
  const Launch launch = launch_of(arguments, loadable);
  KernelRequest named = loadable.kernel;
  named.name = arguments["KERNEL"];
  ChildHost host(named, [&](const KernelRequest&) { return open_kernel(loadable.kernel); }, launch.timeout);
  const auto job = [&](Kernel& kernel, Workspace&, const Publish& publish) {
    Part part{.signature = kernel.signature()};
    publish(part);
    for (const auto& [option, value, reason] : arguments.python.infer(arguments))
      part.result.notes.insert(part.result.notes.end(), {option, value, reason});
    publish(part);
  };
  const Host::Ending ending = host.run(job, false);
  if (!ending.failure.empty()) {
    throw InputError(
        fmt::format("'{}' {} as it is loaded and tried: give --from, --to and --random, to audit it as it is",
                    named.name, ending.hung ? "hangs" : ending.failure));
  }
  const std::vector<std::string>& notes = ending.part.value().result.notes;
  require(!notes.empty(), "interrupted before the audit began");
  std::vector<Inferred> inferred;
  for (std::size_t i = 0; i + 2 < notes.size(); i += 3) inferred.push_back({notes[i], notes[i + 1], notes[i + 2]});
  return inferred;
}

}  // namespace sraudit::cli
