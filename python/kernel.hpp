#pragma once

#include <nanobind/nanobind.h>
#include <sraudit/adapters/open.hpp>

namespace sraudit::python {

/// The `Caller` that makes a request's calls to a function. Throws InputError, or Python's own error.
nanobind::object caller_of(nanobind::handle function, const KernelRequest& request);

/// A kernel that calls a Python function. This thread must hold the GIL for as long as it lives. Throws InputError.
std::unique_ptr<Kernel> wrap_function(nanobind::handle function, const KernelRequest& request);

/// The function of a name path/file.py:function. Throws InputError.
nanobind::object load_function(const std::string& name);

}  // namespace sraudit::python
