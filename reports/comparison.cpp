#include <sraudit/reports/comparison.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <set>
#include <span>
#include <sraudit/reports/html/page_parts.hpp>
#include <sraudit/reports/markdown.hpp>
#include <sraudit/reports/shareable.hpp>
#include <sraudit/reports/timing.hpp>

namespace sraudit {
namespace {

using namespace detail;
using enum Change::Trend;
using Entries = std::map<std::string, std::string>;

/// Only verdicts and outcomes are better or worse than each other.
Change::Trend trend_of(std::string_view before, std::string_view after) {
  static const std::map<std::string_view, int> badness{{"pass", 0},         {"deviates", 1}, {"stale", 2},
                                                       {"inconclusive", 3}, {"fail", 4},     {"error", 4}};
  if (!badness.contains(after)) return neutral;
  const int earlier = badness.contains(before) ? badness.at(before) : 0;
  return badness.at(after) == earlier ? neutral : badness.at(after) < earlier ? better : worse;
}

void add_differences(std::vector<Change>& changes, const std::string& prefix, Entries before, Entries after) {
  for (const auto& [key, value] : after) before.try_emplace(key);
  for (const auto& [key, value] : before) {
    if (value != after[key]) changes.push_back({prefix + key, value, after[key]});
  }
}

void add_verdicts(std::vector<Change>& changes, const std::string& prefix, Entries before, Entries after) {
  const std::size_t first = changes.size();
  add_differences(changes, prefix, std::move(before), std::move(after));
  for (Change& change : std::span(changes).subspan(first)) change.trend = trend_of(change.before, change.after);
}

Entries verdicts_of(const Result& result) {
  Entries entries;
  for (const Check& check : result.checks) entries[check.id] = name_of(check.verdict);
  return entries;
}

Entries measures_of(const Result& result) {
  Entries entries{{"evidence", result.coverage}, {"matches", fmt::format("{}", fmt::join(result.matches, "; "))}};
  if (result.identified) entries["identified"] = fmt::format("{}:{}", result.identified->rule, result.identified->bits);
  if (result.bias.mean) entries["mean bias"] = quantity_text(*result.bias.mean, result.bias.mean_interval);
  if (result.bias.worst) entries["worst error"] = quantity_text(*result.bias.worst, result.bias.worst_interval);
  for (const RegionReport& region : result.regions)
    entries["behaviour, " + region.region] =
        region.behaves_as + (region.layout.empty() ? "" : ", from " + region.layout);
  for (const Fact& fact : result.facts) (entries[fact.id] += entries[fact.id].empty() ? "" : "; ") += fact.text;
  for (const Check& check : result.checks) {
    const bool is_policy = check.id == "overflow" || check.id == "specials";
    if (is_policy && check.verdict == Verdict::pass)
      entries[check.id + ", seen"] = check.summary.substr(0, check.summary.find(';'));
  }
  return entries;
}

Entries findings_of(const Result& result) {
  Entries entries;
  for (const Check& check : result.checks) {
    std::set<std::string> messages;
    for (const Finding& finding : check.findings) messages.insert(finding.message);
    entries["findings of " + check.id] = fmt::format("{}", fmt::join(messages, "; "));
  }
  return entries;
}

Entries setup_of(Entries provenance) {
  for (const char* derived : {"alpha_spent", "algorithm_identified", "algorithm_declared", seconds_key})
    provenance.erase(derived);
  return provenance;
}

Entries setup_of(const Result& result) {
  Entries entries = setup_of(result.provenance);
  entries.insert({{"kernel", result.kernel}, {"rounds", signature_text(result)}, {"contract", result.contract}});
  return entries;
}

void add_audit(Comparison& comparison, const std::string& prefix, const Result& before, const Result& after) {
  add_verdicts(comparison.changes, prefix, verdicts_of(before), verdicts_of(after));
  add_differences(comparison.changes, prefix, measures_of(before), measures_of(after));
  add_differences(comparison.changes, prefix, findings_of(before), findings_of(after));
  add_differences(comparison.setup, prefix, setup_of(before), setup_of(after));
}

std::string summary_of(const Comparison& comparison) {
  const auto count = [&](Change::Trend trend) { return std::ranges::count(comparison.changes, trend, &Change::trend); };
  const std::string verdict = comparison.verdict == comparison.verdict_before
                                  ? fmt::format("The verdict is still {}.", name_of(comparison.verdict))
                                  : fmt::format("The verdict went from {} to {}.", name_of(comparison.verdict_before),
                                                name_of(comparison.verdict));
  if (comparison.changes.empty()) return verdict + " Nothing changed in the results.";
  return fmt::format("{} Changes: {} for the worse, {} for the better, {} other.", verdict, count(worse), count(better),
                     count(neutral));
}

std::string or_none(const std::string& text) { return text.empty() ? "(none)" : text; }

std::array<std::pair<const char*, const std::vector<Change>*>, 2> sections_of(const Comparison& comparison) {
  return {{{"What changed", &comparison.changes}, {"What differs in the setup", &comparison.setup}}};
}

}  // namespace

Comparison compare(const Result& before, const Result& after) {
  const Result later = shareable(after);
  Comparison comparison{after.verdict, before.verdict, later.kernel};
  add_audit(comparison, "", shareable(before), later);
  return comparison;
}

Comparison compare(const SuiteResult& before, const SuiteResult& after) {
  const std::array suites{shareable(before), shareable(after)};
  Comparison comparison{after.verdict, before.verdict, suites[1].name};
  std::array<Entries, 2> outcomes;
  std::map<std::string, const Result*> earlier;
  for (const int side : {0, 1}) {
    for (const SuiteCase& one : suites.at(side).cases) outcomes.at(side)[one.name] = name_of(one.outcome);
  }
  add_verdicts(comparison.changes, "", outcomes[0], outcomes[1]);
  add_differences(comparison.setup, "", setup_of(suites[0].provenance), setup_of(suites[1].provenance));
  for (const SuiteCase& one : suites[0].cases) {
    if (one.result) earlier[one.name] = &*one.result;
  }
  for (const SuiteCase& one : suites[1].cases) {
    if (one.result && earlier.contains(one.name))
      add_audit(comparison, one.name + ": ", *earlier[one.name], *one.result);
  }
  return comparison;
}

std::string to_text(const Comparison& comparison) {
  std::string text = fmt::format("{}  {}\n\n  {}\n", capitals(name_of(comparison.verdict)), one_line(comparison.name),
                                 summary_of(comparison));
  for (const auto& [title, changes] : sections_of(comparison)) {
    if (!changes->empty()) text += fmt::format("\n  {}\n", title);
    for (const auto& [what, before, after, trend] : *changes) {
      const std::string sign = trend == neutral ? "" : fmt::format("  ({})", name_of(trend));
      text += before.size() + after.size() < 60 && (before + after).find("->") == std::string::npos
                  ? one_line(fmt::format("    {:<24} {} -> {}{}", what, or_none(before), or_none(after), sign)) + "\n"
                  : fmt::format("    {}\n      before  {}\n      after   {}\n", one_line(what),
                                one_line(or_none(before)), one_line(or_none(after)));
    }
  }
  return text;
}

std::string to_html(const Comparison& comparison) {
  Room room;
  Html body = page_header(name_of(comparison.verdict), "Two stochastic-rounding audits compared",
                          verdict_heading(comparison.verdict, comparison.name), summary_of(comparison), {});
  for (const auto& [title, changes] : sections_of(comparison)) {
    Html rows;
    for (const auto& [what, before, after, trend] : *changes) {
      room.put(rows, markup(R"(<tr><th scope="row">{}</th><td>{}</td><td>{}</td><td>{}</td></tr>)", what,
                            or_none(before), or_none(after), trend == neutral ? Html{} : mark(name_of(trend))));
    }
    if (changes->empty()) continue;
    body += markup(R"(<h2>{}</h2><div class="scroll"><table class="changes"><thead><tr><th></th><th>before</th>)"
                   "<th>after</th><th></th></tr></thead><tbody>{}</tbody></table></div>",
                   title, rows);
  }
  return page("Changes: " + comparison.name, body += room.footer());
}

std::string to_markdown(const Comparison& comparison) {
  std::vector<std::string> blocks{
      fmt::format("## {}: {}\n", capitals(name_of(comparison.verdict)), markdown_text(comparison.name)),
      summary_of(comparison) + "\n"};
  for (const auto& [title, changes] : sections_of(comparison)) {
    std::vector<std::vector<std::string>> rows{{"", "Before", "After", ""}};
    for (const auto& [what, before, after, trend] : *changes) {
      rows.push_back({markdown_text(what), markdown_text(or_none(before)), markdown_text(or_none(after)),
                      std::string(trend == neutral ? "" : name_of(trend))});
    }
    if (!changes->empty()) blocks.insert(blocks.end(), {fmt::format("### {}\n", title), markdown_table(rows)});
  }
  return markdown_document(blocks);
}

}  // namespace sraudit
