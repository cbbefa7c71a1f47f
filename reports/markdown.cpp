#include <sraudit/reports/markdown.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <ranges>
#include <sraudit/reports/markup.hpp>
#include <sraudit/reports/phrases.hpp>
#include <sraudit/reports/shareable.hpp>

namespace sraudit {
namespace detail {

std::string markdown_text(std::string_view text) {
  const std::string line = one_line(clipped(text, 2000));
  const auto is_alphanumeric = [&](std::size_t at) {
    return at < line.size() && std::isalnum(static_cast<unsigned char>(line[at])) != 0;
  };
  const std::size_t first = std::min(line.find_first_not_of(' '), line.size());
  const std::size_t after_digits = line.find_first_not_of("0123456789", first);
  std::string result;
  for (std::size_t i = first; i < line.size(); ++i) {
    const char letter = line[i];
    const auto is_among = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
    const bool starts_block = i == first ? is_among("=>") || (is_among("+-") && !is_alphanumeric(i + 1))
                                         : i == after_digits && is_among(".)") && !is_alphanumeric(i + 1);
    const bool is_within_word = letter == '_' && is_alphanumeric(i - 1) && is_alphanumeric(i + 1);
    if (is_among("<&")) {
      result += letter == '<' ? "&lt;" : "&amp;";
      continue;
    }
    if (starts_block || (is_among("\\`*_[]|~$#") && !is_within_word)) result += '\\';
    result += letter;
    // Mentions and bare links are found after escapes are undone, so only a character between can stop them.
    if ((is_among("@#") && is_alphanumeric(i + 1)) || line.compare(i, 3, "://") == 0 ||
        (i >= 2 && line.compare(i - 2, 4, "www.") == 0))
      result += "&#8288;";
  }
  return result;
}

std::string markdown_table(const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  for (const auto& row : rows) {
    if (text.size() > 30'000) return text + "\nThe JSON result has the other rows.\n";
    text += fmt::format("| {} |\n", fmt::join(row, " | "));
    if (&row == &rows.front())
      text += fmt::format("|{}|\n", fmt::join(std::vector<std::string>(row.size(), "---"), "|"));
  }
  return text;
}

std::string markdown_document(const std::vector<std::string>& blocks) {
  std::string text;
  for (const std::string& block : blocks) {
    if (text.size() + block.size() > 60'000) return text + "\nThe rest is in the JSON result.\n";
    if (!block.empty()) text += (text.empty() ? "" : "\n") + block;
  }
  return text;
}

}  // namespace detail

namespace {

using namespace detail;

std::string signed_name(std::string_view name) {
  static const std::map<std::string_view, std::string_view> signs{
      {"pass", "✅"}, {"fail", "❌"}, {"error", "❌"}, {"deviates", "☑️"}, {"not-applicable", "➖"}};
  return fmt::format("{} {}", signs.contains(name) ? signs.at(name) : "⚠️", name);
}

/// A fence longer than any run of backticks inside.
std::string code_block(const std::string& text) {
  const std::string code = plain_lines(clipped(text, 4000));
  std::string fence = "```";
  while (code.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}\n{1}\n{0}\n", fence, code);
}

std::string list_of(const std::vector<Labelled>& lines) {
  std::string text;
  for (const auto& [label, value, kind] : lines | std::views::take(100)) {
    if (kind != Labelled::Kind::prose && value.find('`') == std::string::npos) {
      text += fmt::format("- **{}:** `{}`\n", label, one_line(clipped(value, 2000)));
      continue;
    }
    text += label.empty() ? fmt::format("  - {}\n", markdown_text(value))
                          : fmt::format("- **{}:** {}\n", markdown_text(label), markdown_text(value));
  }
  return text;
}

std::string heading(Verdict verdict, const std::string& subject) {
  return fmt::format("## {}: {}\n", capitals(signed_name(name_of(verdict))), markdown_text(subject));
}

void add_findings(std::vector<std::string>& blocks, const Result& result, std::string_view level) {
  for (const Check& check : result.checks) {
    for (const Finding& finding : check.findings) {
      blocks.push_back(fmt::format("{} {}: {}\n", level, markdown_text(check.id), markdown_text(finding.message)));
      std::vector<Labelled> lines = finding_lines(finding);
      // A block of its own has a button to copy it.
      std::erase_if(lines, [](const Labelled& line) { return line.kind == Labelled::Kind::command; });
      blocks.push_back(list_of(lines));
      for (const std::string& code : {finding.replay, finding.traceback}) {
        if (!code.empty()) blocks.push_back(code_block(code));
      }
    }
  }
}

std::string folded_provenance(const std::map<std::string, std::string>& provenance) {
  if (provenance.empty()) return {};
  return fmt::format("<details><summary>Provenance</summary>\n\n{}\n</details>\n",
                     list_of(provenance_lines(provenance)));
}

std::string matrix_table(const SuiteResult& suite) {
  const Matrix matrix(suite);
  if (matrix.columns.size() > 100) return {};
  auto rows = matrix.table(suite, markdown_text, signed_name);
  rows.front().front() = "Kernel";
  return markdown_table(rows);
}

}  // namespace

std::string to_markdown(const Result& result) {
  const Result shown = shareable(result);
  std::vector<std::string> blocks{
      heading(shown.verdict, shown.kernel), markdown_text(headline(shown)) + "\n",
      list_of({{"Rounds", signature_text(shown) + (shown.coverage.empty() ? "" : "; " + shown.coverage)}}) +
          list_of(behaviour_lines(shown)) + list_of(closing_lines(shown))};
  add_findings(blocks, shown, "###");
  std::vector<std::vector<std::string>> rows{{"Check", "Verdict", "Evidence", "Seen"}};
  for (const Check& check : shown.checks) {
    rows.push_back({markdown_text(check.id), signed_name(name_of(check.verdict)),
                    std::string(check.verdict == Verdict::not_applicable ? "" : name_of(check.evidence)),
                    markdown_text(check.summary)});
  }
  blocks.insert(blocks.end(), {"### Checks\n", markdown_table(rows), folded_provenance(shown.provenance)});
  return markdown_document(blocks);
}

std::string to_markdown(const SuiteResult& suite) {
  const SuiteResult shown = shareable(suite);
  std::vector<std::string> blocks{heading(shown.verdict, shown.name), tally(shown) + ".\n", matrix_table(shown)};
  for (const bool has_failed : {true, false}) {
    for (const SuiteCase& one : shown.cases) {
      if (one.outcome == SuiteCase::Outcome::pass || (one.outcome == SuiteCase::Outcome::fail) != has_failed) continue;
      blocks.push_back(fmt::format("### {}: {}\n", signed_name(name_of(one.outcome)), markdown_text(one.name)));
      blocks.push_back(markdown_text(reason_of(one)) + "\n");
      if (has_failed && one.result) add_findings(blocks, *one.result, "####");
    }
  }
  blocks.push_back(folded_provenance(shown.provenance));
  return markdown_document(blocks);
}

}  // namespace sraudit
