#pragma once

#include <sraudit/adapters/open.hpp>
#include <vector>

namespace sraudit {

inline constexpr std::string_view builtin_prefix = "builtin:";

/// A built-in kernel with a name of its own: a control for the audit.
struct BuiltinInfo {
  std::string_view name;
  /// The check that must catch it. Empty for a right kernel.
  std::string_view caught_by;
  std::string_view description;
  /// The kinds of randomness that it can be run with. The first is its default.
  std::vector<Randomness::Kind> kinds;
};

std::vector<BuiltinInfo> builtin_kernels();

/// builtin:RULE:N, builtin:RULE:N:signed or builtin:NAME, for any pair of formats.
std::unique_ptr<Kernel> open_builtin(const KernelRequest& request);

}  // namespace sraudit
