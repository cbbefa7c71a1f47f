#include <sraudit/cli/deliver.hpp>

#include <sraudit/reports/html.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/junit.hpp>
#include <sraudit/reports/markdown.hpp>
#include <sraudit/reports/text.hpp>

namespace sraudit::cli {
namespace {

template <class AnyResult>
int deliver_any(const AnyResult& bare, const Output& output) {
  const AnyResult result = with_fields(bare, output);
  output.write(to_text(result), [&](Form form) {
    return form == Form::json       ? to_json(result)
           : form == Form::html     ? to_html(result)
           : form == Form::markdown ? to_markdown(result)
                                    : to_junit(result);
  });
  return exit_status(result.verdict);
}

}  // namespace

int deliver_stored(const Result& result, const Output& output) { return deliver_any(result, output); }
int deliver_stored(const SuiteResult& result, const Output& output) { return deliver_any(result, output); }

int deliver(Result result, const Output& output) {
  output.record_time(output.stopwatch(), result.provenance);
  return deliver_any(result, output);
}

int deliver(SuiteResult result, const Output& output) {
  output.record_time(output.stopwatch(), result.provenance);
  return deliver_any(result, output);
}

int exit_status(Verdict verdict) { return verdict == Verdict::pass ? 0 : verdict == Verdict::fail ? 1 : 3; }

}  // namespace sraudit::cli
