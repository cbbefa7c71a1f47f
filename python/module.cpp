#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <cmath>
#include <sraudit/audit/audit.hpp>
#include <sraudit/cli/command_line.hpp>
#include <sraudit/reports/combination.hpp>
#include <sraudit/reports/html.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/junit.hpp>
#include <sraudit/reports/markdown.hpp>
#include <sraudit/reports/text.hpp>
#include <sraudit/request/inference.hpp>
#include <sraudit/request/option_table.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/request/values.hpp>
#include "capture.hpp"
#include "dlpack.hpp"
#include "estimator.hpp"
#include "kernel.hpp"
#include "oracle.hpp"
#include "training.hpp"
#include "translating.hpp"

namespace sraudit::python {
namespace {

using Words = std::vector<std::string>;

std::vector<Inferred> infer(nanobind::handle function, const Arguments& arguments) {
  return translating<InputError>([&] {
    std::vector<Inferred> inferred;
    for (const nanobind::handle one :
         nanobind::module_::import_("sraudit._inference").attr("infer")(function, arguments.values)) {
      const auto text = [&](int place) { return nanobind::cast<std::string>(one[place]); };
      inferred.push_back({text(0), text(1), text(2)});
    }
    return inferred;
  });
}

int run_command(const Words& words) {
  const PythonFront front{
      [](const KernelRequest& request) { return wrap_function(load_function(request.name), request); },
      [](const Arguments& arguments) { return infer(load_function(arguments["KERNEL"]), arguments); }, open_optimizer};
  return cli::run(words, front);
}

/// Runs the command `sraudit audit ...` in this process, with a function in place of the kernel that it names.
std::string audit_function(nanobind::handle function, const Words& words) try {
  const Arguments typed = parse(words);
  const std::vector<Inferred> inferred = needs_inference(typed) ? infer(function, typed) : std::vector<Inferred>{};
  const Arguments arguments = completed(typed, inferred);
  const auto [request, options] = audit_request(arguments, true);
  Result result = audit(*wrap_function(function, request), options);
  state_inferred(result, arguments, inferred);
  return to_json(result);
} catch (const Interruption& interruption) {
  std::rethrow_exception(interruption.error);
}

/// The `Caller` that the same command would have.
nanobind::object caller_for(nanobind::handle function, const Words& words) {
  return caller_of(function, audit_request(parse(words), true).kernel);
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
  module.def("main", python::run_command);
  module.def("caller", python::caller_for);
  module.def("audit", python::audit_function);
  module.def("range_ends", [](const std::string& text) {
    const MagnitudeRange range = parse_range(text);
    return nanobind::make_tuple(range.low.to_double(), range.high ? range.high->to_double() : HUGE_VAL);
  });
  module.def("option_names", python::option_names);
  module.def("option_words", python::option_words);
  module.def("is_suite",
             [](const std::string& json) { return std::holds_alternative<SuiteResult>(any_result_from_json(json)); });
  module.def("combine", [](const python::Words& texts, const std::string& name) {
    std::vector<std::variant<Result, SuiteResult>> results;
    std::ranges::transform(texts, std::back_inserter(results), any_result_from_json);
    return to_json(combine(results, name));
  });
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
  python::bind_estimator(module);
  python::bind_oracle(module);
  python::bind_training(module);
}
