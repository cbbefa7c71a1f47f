#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <cstring>
#include <sraudit/cli/command_line.hpp>
#include <sraudit/cli/request.hpp>
#include <sraudit/properties/audit.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/text.hpp>
#include "capture.hpp"
#include "kernel.hpp"
#include "oracle.hpp"

namespace sraudit::python {
namespace {

using Words = std::vector<std::string>;

/// Runs the command `sraudit audit ...` in this process, with a function in place of the kernel that it names.
std::string audit_function(nanobind::handle function, const Words& words) {
  const auto [request, options] = cli::audit_request(cli::parse(words), true);
  try {
    return to_json(audit(*wrap_function(function, request), options));
  } catch (const Interruption& interruption) {
    std::rethrow_exception(interruption.error);
  }
}

/// The options of `audit` and `verify` without their dashes, and whether each can stand without a value.
std::map<std::string, bool> option_names() {
  std::map<std::string, bool> names;
  for (const cli::Option& option : cli::joined({cli::audit_command().options, cli::verify_command().options})) {
    if (option.name[0] == '-' && option.use != cli::Option::Use::required)
      names[{option.name + 2, std::strcspn(option.name + 2, "{,")}] = option.value == nullptr;
  }
  return names;
}

}  // namespace
}  // namespace sraudit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_core, module) {
  using namespace sraudit;
  module.def("main", [](const python::Words& words) { return cli::run(words, python::open_function); });
  module.def("audit", python::audit_function);
  module.def("option_names", python::option_names);
  module.def("to_text", [](const std::string& json) { return to_text(result_from_json(json)); });
  python::bind_capture(module);
  python::bind_oracle(module);
}
