#include <fmt/format.h>
#include <algorithm>
#include <sraudit/cli/commands.hpp>
#include <sraudit/cli/deliver.hpp>
#include <sraudit/cli/files.hpp>
#include <sraudit/cli/suite_outcome.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/reports/comparison.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/junit.hpp>
#include <sraudit/reports/phrases.hpp>

namespace sraudit::cli {
namespace {

using Stored = std::variant<Result, SuiteResult>;

/// Above that of a suite with as many cases as it may have.
constexpr std::size_t most_mebibytes = 512;

/// `place` is empty, or the path to the result with a point after it.
void require_agreement(const Result& result, const std::string& place) {
  for (std::size_t i = 0; i < result.checks.size(); ++i) {
    const Check& check = result.checks[i];
    const bool shows_failure =
        !check.findings.empty() || std::ranges::count(check.regions, Verdict::fail, &RegionVerdict::verdict) > 0;
    if (shows_failure && check.verdict != Verdict::fail) {
      throw std::invalid_argument(fmt::format("damaged: {}checks[{}].verdict is {}, and that check shows a failure",
                                              place, i, name_of(check.verdict)));
    }
  }
  Result settled{.checks = result.checks};
  if (!settled.checks.empty()) settled.settle();
  if (settled.verdict != result.verdict) {
    throw std::invalid_argument(fmt::format("damaged: {}verdict is {}, and the checks make it {}", place,
                                            name_of(result.verdict), name_of(settled.verdict)));
  }
}

/// A stored case does not tell which findings were known, so only an outcome that no suite could give is ruled out.
bool is_possible(const SuiteCase& one) {
  using enum SuiteCase::Outcome;
  if (!one.result) return one.outcome == error || one.outcome == inconclusive;
  const Verdict verdict = one.result->verdict;
  if (one.outcome == fail) return verdict == Verdict::fail;
  if (one.outcome == pass) return verdict == Verdict::pass;
  const auto is_known = [&](const Check& check) {
    return std::ranges::any_of(one.deviations,
                               [&](const Deviation& known) { return known.occurred && known.check == check.id; });
  };
  const auto is_news = [&](const Check& check) {
    if (check.verdict == Verdict::fail) return !check.findings.empty() && !is_known(check);
    return one.outcome == deviates && check.verdict == Verdict::inconclusive && check.id != "variance" &&
           !is_known(check);
  };
  if (std::ranges::any_of(one.result->checks, is_news)) return false;
  if (one.outcome == deviates) return verdict != Verdict::pass && std::ranges::any_of(one.result->checks, is_known);
  return one.outcome != stale || !std::ranges::all_of(one.deviations, &Deviation::occurred);
}

void require_agreement(const SuiteResult& suite, const std::string& place) {
  for (std::size_t i = 0; i < suite.cases.size(); ++i) {
    const SuiteCase& one = suite.cases[i];
    if (one.result) require_agreement(*one.result, fmt::format("{}cases[{}].result.", place, i));
    if (!is_possible(one)) {
      throw std::invalid_argument(fmt::format("damaged: {}cases[{}].outcome is {}, which its result does not bear out",
                                              place, i, name_of(one.outcome)));
    }
  }
  if (suite.verdict != verdict_of(suite.cases)) {
    throw std::invalid_argument(fmt::format("damaged: {}verdict is {}, and the cases make it {}", place,
                                            name_of(suite.verdict), name_of(verdict_of(suite.cases))));
  }
}

Stored read_stored(const std::string& path) {
  const std::string text = read_text(path, most_mebibytes, "a result from --json");
  try {
    Stored stored = any_result_from_json(text);
    std::visit([](const auto& held) { require_agreement(held, ""); }, stored);
    return stored;
  } catch (const std::invalid_argument& error) {
    throw InputError(
        fmt::format("'{}' is {}; give a file that audit, verify or suite wrote with --json", path, error.what()));
  }
}

SuiteResult combined(const std::vector<Stored>& results) {
  SuiteResult all{.name = fmt::format("{} results", results.size())};
  for (const Stored& stored : results) {
    if (const auto* suite = std::get_if<SuiteResult>(&stored)) {
      all.cases.insert(all.cases.end(), suite->cases.begin(), suite->cases.end());
    } else {
      // A pass says nothing without its contract, whose name comes before its terms.
      const std::string& contract = std::get<Result>(stored).contract;
      all.cases.push_back(detail::case_of(std::get<Result>(stored)));
      all.cases.back().column += ", " + contract.substr(0, std::min(contract.find(", "), contract.find(": ")));
    }
  }
  std::map<std::string, int> uses;
  for (SuiteCase& one : all.cases) {
    if (const int use = ++uses[one.name]; use > 1) one.name += fmt::format(" #{}", use);
  }
  all.verdict = verdict_of(all.cases);
  return all;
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

int run_report(const Arguments& arguments, const Output& output) {
  if (!arguments.find("RESULT")) throw InputError("name a result that --json wrote (see 'sraudit report --help')");
  std::vector<Stored> results;
  std::ranges::transform(arguments.lists.at("RESULT"), std::back_inserter(results), read_stored);
  if (results.size() > 2 || arguments.find("--matrix")) return deliver(combined(results), output);
  return std::visit(
      [&](const auto& first) {
        return results.size() == 1 ? deliver(first, output) : deliver_changes(first, results.back(), output);
      },
      results.front());
}

}  // namespace

Command report_command() {
  // clang-format off
  return {"report", "Render a stored result, or show what changed between two", run_report, {
      {"RESULT", "", "Files that --json wrote, or - for standard input. Two are compared, and more make a matrix", Option::Use::repeated},
      {"--matrix", nullptr, "Make a matrix of two results as well"}},
     "  sraudit report result.json --html report.html\n"
     "  sraudit report before.json after.json --markdown -\n\n"
     "Exit status: that of the stored verdict, or of the later one.", Command::Forms::report};
  // clang-format on
}

}  // namespace sraudit::cli
