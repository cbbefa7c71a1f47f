#pragma once

#include <sraudit/properties/run/prober.hpp>

/// How many evaluations an audit may make.
namespace sraudit {

inline constexpr std::uint64_t standard_budget = std::uint64_t{1} << 28;

/// For an audit that was given none.
std::uint64_t default_budget(Effort effort, const Kernel& kernel);

/// Text crosses a pipe at about 10^6 elements a second, so by default a standard audit asks less of such a program.
/// Many slots that make their own draws need more, as each is tested for dependence too.
Options paced(Options options, const Kernel& kernel, int lanes);

/// The options of the parts of a packed kernel's audit: each slot, and then the dependence between them.
Options slot_share(Options options, int lanes);
Options comparison_share(Options options, int lanes);

/// Why the checks that are not covered have no verdict, once a call has thrown OutOfBudget.
std::string out_of_budget_text(std::uint64_t budget);

/// Why a check has none, when the draws ran out on a suspect such as "x = 5.25 (0x40a8)".
std::string unsettled_text(std::string_view suspect);

}  // namespace sraudit
