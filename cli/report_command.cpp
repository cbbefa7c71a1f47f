#include <fmt/format.h>
#include <algorithm>
#include <sraudit/adapters/files/whole_files.hpp>
#include <sraudit/cli/commands.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/reports/combination.hpp>
#include <sraudit/reports/comparison.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/junit.hpp>

namespace sraudit::cli {
namespace {

using Stored = std::variant<Result, SuiteResult>;

/// Above that of a suite with as many cases as it may have.
constexpr std::size_t most_mebibytes = 512;

Stored read_stored(const std::string& path) {
  const std::string text = read_text(path, most_mebibytes, "a result from --json");
  try {
    return any_result_from_json(text);
  } catch (const std::invalid_argument& error) {
    throw InputError(
        fmt::format("'{}' is {}; give a file that audit, verify or suite wrote with --json", path, error.what()));
  }
}

template <class AnyResult>
int deliver_changes(const AnyResult& before, const Stored& later, const Output& output) {
  const auto* after = std::get_if<AnyResult>(&later);
  if (after == nullptr)
    throw InputError("an audit cannot be compared with a suite: give two of one kind, or add --matrix");
  if (!output.fields().empty()) throw InputError("a comparison has no provenance of its own: drop --field");
  const Comparison changes = compare(before, *after);
  output.write(to_text(changes), [&](Form form) {
    return form == Form::json       ? to_json(changes)
           : form == Form::html     ? to_html(changes)
           : form == Form::markdown ? to_markdown(changes)
                                    : to_junit(*after);
  });
  return exit_status(changes.verdict);
}

/// `--json` may go without a file, so in `report --json before.json after.json` the user may mean to compare the two.
/// A file in that place is replaced only if it holds what this command writes.
void protect_leading_result(const Arguments& arguments, const std::function<bool(const std::string&)>& is_own) {
  const std::vector<std::string>& words = arguments.words;
  const auto flag = std::ranges::find(words, "--json");
  const std::string path = arguments.find("--json").value_or("-");
  std::error_code error;
  if (std::find(flag, words.end(), arguments["RESULT"]) == words.end() || path == "-" || descriptor_named_by(path) ||
      !std::filesystem::is_regular_file(path, error))
    return;
  const std::string text = read_text(path, most_mebibytes, "a report");
  if (text.empty() || is_own(text)) return;
  throw InputError(
      fmt::format("--json would overwrite '{0}', which may be meant as an input: put --json last, or write --json={0} "
                  "to replace it",
                  path));
}

bool has_line(const std::string& json, std::string_view key, std::string_view value) {
  return json.find(fmt::format("\n  \"{}\": \"{}\",\n", key, value)) != std::string::npos;
}

/// Neither can be an earlier state of the other, if only one is of an optimiser or of a random function.
bool are_unlike(const Stored& one, const Stored& other) {
  const auto is_of = [](const Stored& stored, std::string_view kind) {
    const auto* result = std::get_if<Result>(&stored);
    return result != nullptr && result->operation == kind;
  };
  return is_of(one, "optimizer") != is_of(other, "optimizer") || is_of(one, "estimator") != is_of(other, "estimator");
}

int run_report(const Arguments& arguments, const Output& output) {
  if (!arguments.find("RESULT")) throw InputError("name a result that --json wrote (see 'sraudit report --help')");
  std::vector<Stored> results;
  std::ranges::transform(arguments.lists.at("RESULT"), std::back_inserter(results), read_stored);
  if (results.size() > 2 || are_unlike(results.front(), results.back()) || arguments.find("--matrix") ||
      arguments.find("--name")) {
    const SuiteResult matrix = combine(results, arguments.find("--name").value_or(""));
    protect_leading_result(arguments, [&](const std::string& json) { return has_line(json, "name", matrix.name); });
    return deliver_stored(matrix, output);
  }
  return std::visit(
      [&](const auto& first) {
        protect_leading_result(arguments, [&](const std::string& json) {
          return results.size() == 1 ? json == to_json(with_fields(first, output))
                                     : has_line(json, "schema", Comparison::schema);
        });
        return results.size() == 1 ? deliver_stored(first, output) : deliver_changes(first, results.back(), output);
      },
      results.front());
}

}  // namespace

Command report_command() {
  // clang-format off
  return {{"report", "Render a stored result, or show what changed between two", {
      {"RESULT", "", "Files that --json wrote, or - for standard input. Two are compared, and more make a matrix", Option::Use::repeated},
      {"--matrix", nullptr, "Make a matrix of two results as well"},
      {"--name", "TEXT", "Combine the results into one report of this name"}},
     "  sraudit report result.json --html report.html\n"
     "  sraudit report before.json after.json --markdown -\n\n"
     "Exit status: that of the stored verdict, or of the later one.", Syntax::Forms::report}, run_report};
  // clang-format on
}

}  // namespace sraudit::cli
