#include <sraudit/supervisor/launch.hpp>

#include <limits>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/request/values.hpp>

namespace sraudit {

Launch launch_of(const Arguments& arguments, AuditRequest& request) {
  constexpr int default_timeout = 10;
  const Rational exact = number(arguments, "--timeout").value_or(default_timeout);
  if (exact <= 0) throw InputError("--timeout takes a number of seconds above 0");
  const double timeout = exact.to_double();
  const std::string& name = request.kernel.name;
  if (names_python_kernel(name)) return {arguments.python.open, timeout};
  if (!name.starts_with(process_prefix)) return {open_kernel, timeout};

  // There may be one board, or one licence, behind the command.
  int& threads = request.options.threads;
  threads = std::max(threads, 1);
  if (threads > 1 && request.kernel.signature().randomness.kind == Randomness::Kind::hidden) {
    throw InputError(
        "each thread has its own process, and their hidden generators could all make the same draws: drop --threads");
  }
  // The adapter times a stall itself, as only it sees a long call move on row by row.
  return {[timeout](const KernelRequest& kernel) { return open_process(kernel, timeout); },
          std::numeric_limits<double>::infinity()};
}

}  // namespace sraudit
