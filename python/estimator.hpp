#pragma once

#include <nanobind/nanobind.h>

namespace sraudit::python {

void bind_estimator(nanobind::module_& module);

}  // namespace sraudit::python
