#include <sraudit/audit/host.hpp>

namespace sraudit {

Host::Ending LocalHost::run(const Job& job, bool /*is_replay*/) {
  workspace_.reset();
  Ending ending;
  try {
    job(kernel_, workspace_, [&](const Part& part) { ending.part = part; });
  } catch (const KernelError& error) {
    ending.failure = error.what();
    ending.calls = workspace_.unfinished_calls();
    ending.hung = dynamic_cast<const KernelHang*>(&error) != nullptr;
  }
  return ending;
}

}  // namespace sraudit
