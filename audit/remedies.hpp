#pragma once

#include <sraudit/audit/host.hpp>
#include <sraudit/properties/options.hpp>

/// Ways to call a kernel under which a failure to run does not come. Each makes its own replays.
namespace sraudit {

/// Whether ordinary inputs go well in calls of all those lengths.
bool runs_at(Host& host, const Options& options, const std::vector<std::size_t>& lengths);

/// A number whose multiples go well, for a kernel that fails at that length whatever the inputs.
std::optional<std::size_t> working_multiple(Host& host, const Options& options, std::size_t failing_length);

/// The contract with each operand's range narrowed to the binades around 1 in which the kernel runs, and the flags for
/// that. They are empty if no magnitude makes it fail.
std::pair<Contract, std::string> working_ranges(Host& host, const Options& options, const Signature& signature);

}  // namespace sraudit
