#include <sraudit/properties/budgets.hpp>

#include <fmt/format.h>
#include <chrono>
#include <cmath>
#include <sraudit/adapters/device.hpp>
#include <sraudit/adapters/process.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/device_enumeration.hpp>
#include <sraudit/properties/wording.hpp>

namespace sraudit {
namespace {

constexpr std::uint64_t quick_budget = std::uint64_t{1} << 24;

/// Up to this many slots, each has as large a share as the comparison between them.
constexpr int few_lanes = 4;

/// An evaluation runs a whole group, so by default each of many slots gets fewer. The least is what a verdict on
/// binary32 takes where a slot's words fall in no order.
std::uint64_t many_slots_budget(Effort effort, int lanes) {
  constexpr std::uint64_t least = std::uint64_t{1} << 22;
  const std::uint64_t slots = effort == Effort::quick ? least * lanes : least * most_lanes;
  return slots / few_lanes * (few_lanes + 1);
}

/// That of all parts together. Empty where each has its effort's default: a quick budget is too small to divide.
std::optional<std::uint64_t> packed_budget(const Options& options, int lanes) {
  if (options.budget || options.effort > Effort::standard) return options.budget;
  if (lanes > few_lanes) return many_slots_budget(options.effort, lanes);
  return options.effort == Effort::quick ? std::nullopt : std::optional(standard_budget);
}

/// "7 hours on 2 thread(s)", at the kernel's measured speed.
std::string time_on_threads(Session& session, Wide cost) {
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

std::uint64_t default_budget(Effort effort, const Kernel& kernel) {
  if (effort == Effort::complete && DeviceKernel::of(kernel) != nullptr) return std::uint64_t{1} << 50;
  if (effort == Effort::quick) return quick_budget;
  return effort == Effort::standard ? standard_budget : std::uint64_t{1} << 40;
}

Options paced(Options options, const Kernel& kernel, int lanes) {
  if (options.budget || options.effort > Effort::standard) return options;
  if (lanes > few_lanes && !kernel.signature().randomness.has_words()) {
    options.budget = 3 * many_slots_budget(Effort::quick, lanes);
  } else if (speaks_text(kernel) && options.effort == Effort::standard && !options.certify) {
    options.budget = lanes > few_lanes ? many_slots_budget(Effort::quick, lanes) : quick_budget * (lanes + 1);
  }
  return options;
}

Options slot_share(Options options, int lanes) {
  if (lanes == 1) return options;
  const int parts = std::min(lanes, few_lanes);
  const auto total = packed_budget(options, lanes);
  options.alpha /= lanes + 1;
  if (total) options.budget = std::max<Wide>(Wide{*total} * parts / (parts + 1) / lanes, 1);
  return options;
}

Options comparison_share(Options options, int lanes) {
  const auto total = packed_budget(options, lanes);
  options.alpha /= lanes + 1;
  if (total) options.budget = std::max<std::uint64_t>(*total / (std::min(lanes, few_lanes) + 1), 1);
  return options;
}

std::string out_of_budget_text(const Session& session) {
  return fmt::format("the budget of {} evaluations ran out before its probes had run: raise --budget",
                     count_text(session.budget));
}

std::string unsettled_text(std::string_view suspect) {
  return fmt::format("{} looks wrong, but the budget ran out before fresh draws settled it: raise --budget", suspect);
}

void require_affordable(Session& session, Wide cost, std::string_view effort) {
  if (cost <= session.remaining()) return;
  const bool on_device = session.options.effort == Effort::complete && DeviceKernel::of(session.kernel) != nullptr;
  const double needed = std::ceil(std::log2(static_cast<double>(cost) + standard_budget));
  throw InputError(
      fmt::format("--effort {} takes {} evaluations, about {}, which is past the budget: {}choose a lower --effort",
                  effort, count_text(cost), (on_device ? time_on_device : time_on_threads)(session, cost),
                  needed < 64 ? fmt::format("add --budget 2^{} to run it, or ", needed) : ""));
}

}  // namespace sraudit
