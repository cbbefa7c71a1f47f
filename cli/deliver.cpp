#include <sraudit/cli/deliver.hpp>

#include <sraudit/reports/json.hpp>
#include <sraudit/reports/text.hpp>

namespace sraudit::cli {

int deliver(const Result& result, const Output& output) {
  output.write(to_text(result), to_json(result));
  return result.verdict == Verdict::pass ? 0 : result.verdict == Verdict::fail ? 1 : 3;
}
int deliver(const SuiteResult& result, const Output& output) {
  output.write(to_text(result), to_json(result));
  return result.verdict == Verdict::pass ? 0 : result.verdict == Verdict::fail ? 1 : 3;
}

}  // namespace sraudit::cli
