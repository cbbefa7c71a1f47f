#pragma once

#include <nanobind/nanobind.h>

namespace sraudit::python {

/// Adds `verify`, which takes its arrays as a dtype's name and bytes.
void bind_capture(nanobind::module_& module);

}  // namespace sraudit::python
