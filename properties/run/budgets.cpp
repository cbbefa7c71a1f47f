#include <sraudit/properties/run/budgets.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/run/lengths.hpp>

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

}  // namespace

std::uint64_t default_budget(Effort effort, const Kernel& kernel) {
  if (effort == Effort::complete && DeviceKernel::of(kernel) != nullptr) return std::uint64_t{1} << 50;
  if (effort == Effort::quick) return quick_budget;
  return effort == Effort::standard ? standard_budget : std::uint64_t{1} << 40;
}

Options paced(Options options, const Kernel& kernel, int lanes) {
  const std::size_t fixed = fixed_length(kernel.signature());
  if (fixed != 0) options.longest = std::max<std::uint64_t>(fixed, least_longest(kernel.signature()));
  if (options.budget || options.effort > Effort::standard) return options;
  // A small shape takes many calls, and in a large one most of a call with words is padding.
  const bool is_dear = kernel.signature().randomness.has_words() && fixed > 1 << 18;
  if ((is_dear || (fixed != 0 && fixed < 4096 && kernel.is_interpreted())) && !options.certify)
    options.effort = Effort::quick;
  if (lanes > few_lanes && !kernel.signature().randomness.has_words()) {
    options.budget = 3 * many_slots_budget(Effort::quick, lanes);
  } else if (kernel.speaks_text() && options.effort == Effort::standard && !options.certify) {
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

std::string out_of_budget_text(std::uint64_t budget) {
  return fmt::format("the budget of {} evaluations ran out before its probes had run: raise --budget",
                     count_text(budget));
}

std::string unsettled_text(std::string_view suspect) {
  return fmt::format("{} looks wrong, but the budget ran out before fresh draws settled it: raise --budget", suspect);
}

}  // namespace sraudit
