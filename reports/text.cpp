#include <sraudit/reports/text.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <sraudit/reports/phrases.hpp>
#include <sstream>
#include <utility>

namespace sraudit {
namespace {

using namespace detail;

/// Labelled lines. A kernel's own text cannot move the cursor.
class Lines {
 public:
  void add(std::string_view label, std::string_view text) {
    if (!text.empty()) raw(fmt::format("  {:<13} {}", label, text));
  }

  void raw(std::string line) { text_ += one_line(std::move(line)) + "\n"; }

  void gap() {
    if (!text_.ends_with("\n\n")) text_ += "\n";
  }

  std::string take() {
    if (text_.ends_with("\n\n")) text_.pop_back();
    return std::move(text_);
  }

 private:
  std::string text_;
};

void add_findings(Lines& lines, const Check& check) {
  for (const Finding& finding : check.findings) {
    lines.gap();
    lines.add(check.id, finding.message);
    for (const Labelled& line : finding_lines(finding)) lines.add("  " + line.label, line.text);
    std::istringstream traceback(finding.traceback);
    std::string_view label = "  traceback";
    for (std::string line; std::getline(traceback, line);) lines.add(std::exchange(label, ""), line);
  }
}

/// Checks with one verdict and no finding. Those with the same summary share a line.
void add_group(Lines& lines, const Result& result, std::string_view label, Verdict verdict) {
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  for (const Check& check : result.checks) {
    if (check.verdict != verdict || !check.findings.empty()) continue;
    const bool inline_summary = verdict == Verdict::pass;
    const std::string key = inline_summary ? "" : check.summary;
    auto group = std::ranges::find(groups, key, [](const auto& one) { return one.first; });
    if (group == groups.end()) group = groups.insert(group, {key, {}});
    group->second.push_back(inline_summary && !check.summary.empty() ? fmt::format("{} ({})", check.id, check.summary)
                                                                     : check.id);
  }
  for (const auto& [summary, ids] : groups)
    lines.add(std::exchange(label, ""),
              fmt::format("{}{}{}", fmt::join(ids, ", "), summary.empty() ? "" : ": ", summary));
}

/// Columns that would not fit a terminal go on below.
void add_matrix(Lines& lines, const SuiteResult& suite) {
  constexpr std::size_t widest = 120;
  const Matrix matrix(suite);
  if (matrix.columns.size() > widest) return;
  const auto as_it_is = [](std::string_view text) { return std::string(text); };
  const auto table = matrix.table(suite, as_it_is, as_it_is);
  std::vector<std::string> rows(table.size());
  const auto width_of = [&](std::size_t column) {
    return std::ranges::max_element(table, {}, [&](const auto& row) { return row[column].size(); })->at(column).size();
  };
  const auto append = [&](std::size_t column) {
    const std::size_t width = width_of(column);
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] += fmt::format("  {:<{}}", table[i][column].empty() && i > 0 ? "-" : table[i][column], width);
  };
  for (std::size_t column = 1; column < table.front().size();) {
    append(0);
    do {
      append(column++);
    } while (column < table.front().size() && rows.front().size() + 2 + width_of(column) <= widest);
    for (std::string& row : rows) lines.raw(row.substr(0, row.find_last_not_of(' ') + 1)), row.clear();
    lines.gap();
  }
}

}  // namespace

std::string to_text(const Result& result) {
  Lines lines;
  lines.raw(fmt::format("{}  {}   {}{}{}", capitals(name_of(result.verdict)), result.kernel, signature_text(result),
                        result.coverage.empty() ? "" : "   ", result.coverage));
  lines.gap();
  for (const Labelled& line : behaviour_lines(result)) lines.add(line.label, line.text);
  for (const Check& check : result.checks) add_findings(lines, check);
  lines.gap();
  add_group(lines, result, "Also failed", Verdict::fail);
  add_group(lines, result, "Inconclusive", Verdict::inconclusive);
  add_group(lines, result, "Passed", Verdict::pass);
  for (const Labelled& line : closing_lines(result)) lines.add(line.label, line.text);
  return lines.take();
}

std::string to_text(const SuiteResult& suite) {
  Lines lines;
  lines.raw(fmt::format("{}  {}   {}", capitals(name_of(suite.verdict)), suite.name, tally(suite)));
  lines.gap();
  add_matrix(lines, suite);
  lines.gap();
  for (const SuiteCase& one : suite.cases) {
    lines.add(name_of(one.outcome), one.name);
    lines.add("", reason_of(one));
    if (one.outcome != SuiteCase::Outcome::fail || !one.result) continue;
    lines.add("  failed", fmt::format("{}", fmt::join(ids_with(*one.result, Verdict::fail), ", ")));
    for (const Fact& fact : one.result->facts) {
      if (fact.id == "uncovered") lines.add("  uncovered", fact.text);
    }
    if (one.result->provenance.contains("command")) lines.add("  replay", one.result->provenance.at("command"));
  }
  return lines.take();
}

}  // namespace sraudit
