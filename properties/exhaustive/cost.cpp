#include <sraudit/properties/exhaustive/cost.hpp>

#include <fmt/format.h>
#include <chrono>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/exhaustive/device_enumeration.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {
namespace {

/// "7 hours on 2 thread(s)", at the kernel's measured speed.
std::string time_on_threads(CastSession& session, Wide cost) {
  Call call = session.runner.prepare(std::min<std::uint64_t>(2048, session.remaining() / 16));
  const Stretch& in = session.cast[session.home.value_or(session.scope.front())];
  for (std::size_t i = 0; i < call.size; ++i) call.x().set(i, in.code(i % in.size));
  session.randomize(call);
  std::chrono::duration<double> fastest(1e9);
  for (int i = 0; i < 16; ++i) {
    const auto start = std::chrono::steady_clock::now();
    session.run(call);
    fastest = std::min<std::chrono::duration<double>>(fastest, std::chrono::steady_clock::now() - start);
  }
  // Checking takes up to as long again as the kernel does.
  const double seconds = 2 * fastest.count() / static_cast<double>(std::max<std::size_t>(call.size, 1)) *
                         static_cast<double>(cost) / session.threads;
  return fmt::format("{} on {} thread(s)", duration_text(seconds), session.threads);
}

}  // namespace

void require_affordable(CastSession& session, Wide cost, std::string_view effort) {
  if (cost <= session.remaining()) return;
  const bool on_device = session.options.effort == Effort::complete && DeviceKernel::of(session.kernel) != nullptr;
  const double needed = std::ceil(std::log2(static_cast<double>(cost) + standard_budget));
  throw InputError(
      fmt::format("--effort {} takes {} evaluations, about {}, which is past the budget: {}choose a lower --effort",
                  effort, count_text(cost), (on_device ? time_on_device : time_on_threads)(session, cost),
                  needed < 64 ? fmt::format("add --budget 2^{} to run it, or ", needed) : ""));
}

}  // namespace sraudit
