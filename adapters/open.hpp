#pragma once

#include <memory>
#include <optional>
#include <set>
#include <sraudit/adapters/kernel.hpp>

namespace sraudit {

/// A kernel as the command line names it.
struct KernelRequest {
  /// path/lib.so:symbol, path/file.py:function, exec:COMMAND, builtin:RULE:N or builtin:NAME.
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
  /// The arrays that a Python kernel takes: numpy, torch or jax, then perhaps a colon and a device. Empty goes by its
  /// annotations.
  std::string array;
  Shape shape;
  /// The 16-bit formats that a scalar function takes and returns as _Float16 or __bf16, and not as integers.
  std::set<std::string> half_floats;
  /// It may overwrite its inputs, so a Python kernel may leave its results in x.
  bool in_place = false;

  /// Throws InputError if the randomness was left out.
  Signature signature() const;
};

using KernelOpener = std::unique_ptr<Kernel> (*)(const KernelRequest&);

/// Whether a name has the form path/file.py:function. Only the Python package can open such a kernel.
bool names_python_kernel(std::string_view name);

/// Throws InputError when the kernel cannot be found or the request does not fit it.
std::unique_ptr<Kernel> open_kernel(const KernelRequest& request);

}  // namespace sraudit
