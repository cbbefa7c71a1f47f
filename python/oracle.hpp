#pragma once

#include <nanobind/nanobind.h>

namespace sraudit::python {

/// Adds the oracle's functions to a module. Their numbers are text: "21/4".
void bind_oracle(nanobind::module_& module);

}  // namespace sraudit::python
