#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::python {

/// Carries KeyboardInterrupt and its like out of an audit. It is no std::exception, which would count as the kernel's
/// failure.
struct Interruption {
  std::exception_ptr error;
};

/// Runs our own Python code, whose exceptions carry a finished message. Those of `_errors.py` are thrown as their
/// namesakes, and any other as an Error.
template <class Error>
auto translating(auto work) {
  namespace nb = nanobind;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw Interruption{std::current_exception()};
    const auto message = nb::cast<std::string>(nb::str(error.value()));
    const nb::module_ errors = nb::module_::import_("sraudit._errors");
    if (error.matches(errors.attr("WouldCompileError"))) throw WouldCompile{};
    if (error.matches(errors.attr("MisshapenResultError"))) throw MisshapenResult(message);
    if (error.matches(errors.attr("InputError"))) throw InputError(message);
    throw Error(message);
  }
}

}  // namespace sraudit::python
