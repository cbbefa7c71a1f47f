#pragma once

#include <nanobind/nanobind.h>

namespace sraudit::python {

/// Reads the arrays of any library that exports DLPack. NumPy's own reader knows neither bfloat16 nor float8.
void bind_dlpack(nanobind::module_& module);

}  // namespace sraudit::python
