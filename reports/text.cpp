#include <sraudit/reports/text.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>
#include <utility>

namespace sraudit {
namespace {

/// Labelled lines. A kernel's own text cannot move the cursor.
class Lines {
 public:
  void add(std::string_view label, std::string_view text) {
    if (!text.empty()) raw(fmt::format("  {:<13} {}", label, text));
  }

  void raw(std::string line) {
    std::ranges::replace_if(line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
    text_ += line + "\n";
  }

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

std::string describe_randomness(const std::string& random) {
  if (random == "bits:1") return "1 random bit";
  if (random.starts_with("bits:")) return random.substr(5) + " random bits";
  return random == "hidden" ? "hidden generator" : "seeded";
}

std::string describe_quantity(const Quantity& quantity, const std::optional<Bounds>& interval) {
  if (const auto* exact = std::get_if<std::string>(&quantity)) return *exact;
  const std::string value = fmt::format("{:.3g}", std::get<double>(quantity));
  return interval ? fmt::format("{} ({:.3g} to {:.3g})", value, (*interval)[0], (*interval)[1]) : value;
}

void add_behaviour(Lines& lines, const Result& result) {
  std::string_view label = "Behaviour";
  for (std::size_t i = 0; i < result.regions.size(); ++i) {
    const RegionReport& region = result.regions[i];
    if (region.behaves_as.empty()) continue;
    std::string where = region.region;
    while (i + 1 < result.regions.size() && result.regions[i + 1].behaves_as == region.behaves_as)
      where += ", " + result.regions[++i].region;
    std::string text = fmt::format("{}: {}", where, region.behaves_as);
    if (region.identified && region.identified->rule == "ideal")
      text += fmt::format(", using {} bits", region.identified->bits);
    if (!region.layout.empty()) text += ", taken from " + region.layout;
    lines.add(std::exchange(label, ""), text);
  }
  const Bias& bias = result.bias;
  std::vector<std::string> parts;
  if (bias.mean) parts.push_back("mean " + describe_quantity(*bias.mean, bias.mean_interval));
  if (bias.worst) parts.push_back("worst " + describe_quantity(*bias.worst, bias.worst_interval));
  if (!parts.empty())
    lines.add("Bias", fmt::format("{}, in gaps, in the normal range{}", fmt::join(parts, ", "),
                                  bias.estimated ? " (estimated)"
                                  : bias.spread  ? " (derived from that rule, not measured)"
                                                 : ""));
  if (const auto& spread = bias.spread) {
    lines.add("", fmt::format("in {} calls of {} draws: mean {:.2g}, standard deviation {:.2g}, from {:.2g} to {:.2g}",
                              spread->calls, spread->draws_each, spread->mean, spread->standard_deviation,
                              spread->range[0], spread->range[1]));
  }
}

void add_findings(Lines& lines, const Check& check) {
  for (const Finding& finding : check.findings) {
    lines.gap();
    lines.add(check.id, finding.message);
    lines.add("  expected", finding.expected);
    lines.add("  observed", finding.observed);
    lines.add("  where", finding.extent);
    lines.add("  to fix", finding.fix);
    lines.add("  to accept", finding.accept);
    lines.add("  replay", finding.replay);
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

}  // namespace

std::string to_text(const Result& result) {
  Lines lines;
  std::string verdict(name_of(result.verdict));
  std::ranges::transform(verdict, verdict.begin(), [](unsigned char letter) { return std::toupper(letter); });
  lines.raw(fmt::format("{}  {}   {} -> {}, {}{}{}", verdict, result.kernel, result.from, result.to,
                        describe_randomness(result.random), result.coverage.empty() ? "" : "   ", result.coverage));
  lines.gap();
  lines.add("Contract", result.contract);
  add_behaviour(lines, result);
  lines.add("Matches", fmt::format("{}", fmt::join(result.matches, "; ")));
  for (const Fact& fact : result.facts) lines.add(fact.id, fact.text);
  for (const Check& check : result.checks) add_findings(lines, check);
  lines.gap();
  add_group(lines, result, "Also failed", Verdict::fail);
  add_group(lines, result, "Inconclusive", Verdict::inconclusive);
  add_group(lines, result, "Passed", Verdict::pass);
  std::string_view label = "Ruled out";
  for (const RuledOut& bound : result.ruled_out) {
    lines.add(std::exchange(label, ""),
              fmt::format("an error of {:.2g} (2^{:.1f}) on {}, from {} draws{}", bound.bias, std::log2(bound.bias),
                          bound.where, bound.draws, bound.where.starts_with("the ") ? "" : " each"));
  }
  for (const std::string& note : result.notes) lines.add("Note", note);
  lines.add("Evaluations", std::to_string(result.evaluations));
  return lines.take();
}

}  // namespace sraudit
