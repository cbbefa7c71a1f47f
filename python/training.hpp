#pragma once

#include <nanobind/nanobind.h>
#include <sraudit/properties/optimizer.hpp>
#include <sraudit/request/arguments.hpp>

namespace sraudit::python {

/// The optimiser that the options of `sraudit optimizer` name. Throws InputError.
std::unique_ptr<Optimizer> open_optimizer(const Arguments& arguments);

void bind_training(nanobind::module_& module);

}  // namespace sraudit::python
