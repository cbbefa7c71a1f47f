#include <sraudit/properties/pass.hpp>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace sraudit {

void in_parallel(Session& session, std::size_t units, Wide cost,
                 const std::function<void(Runner&, int, std::size_t)>& work) {
  if (cost > session.remaining()) throw OutOfBudget{};
  const int threads = session.threads;
  session.threaded = threads > 1;
  session.workspace.progress().planned = session.evaluations() + static_cast<std::uint64_t>(cost);
  const auto run_unit = [&](int worker, std::size_t unit) {
    Runner own(session.kernel, session.workspace, worker);
    if (session.runner.protects_inputs()) own.protect_inputs();
    work(own, worker, unit);
  };
  if (threads == 1) {
    for (std::size_t unit = 0; unit < units; ++unit) run_unit(0, unit);
    return;
  }
  // A kernel that uses TBB too must not pick up another unit on the same arrays while it waits.
  const auto task = [&](std::size_t unit) {
    tbb::this_task_arena::isolate([&] { run_unit(tbb::this_task_arena::current_thread_index(), unit); });
  };
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute([&] { tbb::parallel_for(std::size_t{0}, units, task, tbb::simple_partitioner()); });
}

}  // namespace sraudit
