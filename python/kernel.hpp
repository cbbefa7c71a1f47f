#pragma once

#include <nanobind/nanobind.h>
#include <sraudit/adapters/open.hpp>

namespace sraudit::python {

/// Carries KeyboardInterrupt and its like out of an audit. It is no std::exception, which would count as the kernel's
/// failure.
struct Interruption {
  std::exception_ptr error;
};

/// A kernel that calls a Python function. This thread must hold the GIL for as long as it lives. Throws InputError.
std::unique_ptr<Kernel> wrap_function(nanobind::handle function, const KernelRequest& request);

/// The same for the function that the request names as path/file.py:function.
std::unique_ptr<Kernel> open_function(const KernelRequest& request);

}  // namespace sraudit::python
