#pragma once

#include <memory>
#include <optional>
#include <sraudit/adapters/kernel.hpp>

namespace sraudit {

/// A kernel as the command line names it.
struct KernelRequest {
  /// path/lib.so:symbol, builtin:RULE:N or builtin:NAME.
  std::string name;
  Format from;
  Format to;
  /// Only a built-in kernel may leave it out.
  std::optional<Randomness> randomness;
  Output output = Output::code;
  /// The function takes one element at a time.
  bool scalar = false;
  /// Starts the generator of a built-in kernel that hides it.
  std::uint64_t seed = 0;
};

/// Throws InputError when the kernel cannot be found or the request does not fit it.
std::unique_ptr<Kernel> open_kernel(const KernelRequest& request);

}  // namespace sraudit
