#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sraudit/audit/audit.hpp>
#include <sraudit/cli/command_line.hpp>
#include <sraudit/reports/html.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/junit.hpp>
#include <sraudit/reports/markdown.hpp>
#include <sraudit/reports/text.hpp>
#include <sraudit/request/arguments.hpp>
#include <sraudit/request/option_table.hpp>
#include <sraudit/request/request.hpp>
#include "capture.hpp"
#include "dlpack.hpp"
#include "kernel.hpp"
#include "oracle.hpp"

namespace sraudit::python {
namespace {

using Words = std::vector<std::string>;

/// Runs the command `sraudit audit ...` in this process, with a function in place of the kernel that it names.
std::string audit_function(nanobind::handle function, const Words& words) {
  const auto [request, options] = audit_request(parse(words), true);
  try {
    return to_json(audit(*wrap_function(function, request), options));
  } catch (const Interruption& interruption) {
    std::rethrow_exception(interruption.error);
  }
}

/// The options of `audit` without their dashes, and the value that each takes: none for a flag.
std::map<std::string, std::string> option_names() {
  std::map<std::string, std::string> names;
  for (const auto& [name, option] : keys_of(audit_syntax().options)) {
    if (name != "from" && name != "to") names[name] = option.value == nullptr ? "" : option.value;
  }
  return names;
}

std::map<std::string, std::vector<std::string>> option_words() {
  std::map<std::string, std::vector<std::string>> words;
  for (const OptionSpec& spec : option_table())
    words[typed_name(spec.option).substr(2)].assign(spec.field.words.begin(), spec.field.words.end());
  return words;
}

}  // namespace
}  // namespace sraudit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_core, module) {
  using namespace sraudit;
  module.def("main", [](const python::Words& words) { return cli::run(words, python::open_function); });
  module.def("audit", python::audit_function);
  module.def("option_names", python::option_names);
  module.def("option_words", python::option_words);
  module.def("is_suite",
             [](const std::string& json) { return std::holds_alternative<SuiteResult>(any_result_from_json(json)); });
  const auto bind_form = [&](const char* name, auto render) {
    module.def(name, [render](const std::string& json) { return std::visit(render, any_result_from_json(json)); });
  };
  bind_form("to_text", [](const auto& result) { return to_text(result); });
  bind_form("to_json", [](const auto& result) { return to_json(result); });
  bind_form("to_html", [](const auto& result) { return to_html(result); });
  bind_form("to_markdown", [](const auto& result) { return to_markdown(result); });
  bind_form("to_junit", [](const auto& result) { return to_junit(result); });
  python::bind_capture(module);
  python::bind_dlpack(module);
  python::bind_oracle(module);
}
