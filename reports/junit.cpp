#include <sraudit/reports/junit.hpp>

#include <fmt/format.h>
#include <pugixml.hpp>
#include <sraudit/reports/phrases.hpp>
#include <sraudit/reports/shareable.hpp>
#include <sraudit/reports/text.hpp>
#include <sraudit/reports/timing.hpp>
#include <sstream>

namespace sraudit {
namespace {

using namespace detail;

/// XML 1.0 cannot hold control characters, U+FFFE or U+FFFF, even escaped.
std::string legal(std::string text) {
  text = plain_lines(std::move(text));
  for (std::size_t at = 0; (at = text.find("\xef\xbf", at)) != std::string::npos; at += 2) {
    if (text[at + 2] == '\xbe' || text[at + 2] == '\xbf') text[at + 2] = '\xbd';
  }
  return text;
}

using Attribute = std::pair<const char*, std::string>;

pugi::xml_node add(pugi::xml_node parent, const char* name, std::initializer_list<Attribute> attributes,
                   const std::string& text = {}) {
  pugi::xml_node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) node.append_attribute(key) = legal(value).c_str();
  if (!text.empty()) node.text() = legal(text).c_str();
  return node;
}

void add_totals(pugi::xml_node node) {
  for (const auto& [total, query] :
       {std::pair("tests", ".//testcase"), {"failures", ".//failure"}, {"errors", ".//error"}})
    node.append_attribute(total) = node.select_nodes(query).size();
}

/// Jenkins allows a test suite's time three decimals at most.
void add_time(pugi::xml_node node, std::optional<double> seconds, int decimals = 3) {
  if (seconds) node.append_attribute("time") = fmt::format("{:.{}f}", *seconds, decimals).c_str();
}

std::string findings_text(const Check& check) {
  std::string text;
  for (const Finding& finding : check.findings) {
    text += finding.message + "\n";
    for (const Labelled& line : finding_lines(finding)) text += fmt::format("  {}: {}\n", line.label, line.text);
    text += finding.traceback + "\n";
  }
  return text;
}

void add_check(pugi::xml_node suite, const SuiteCase& one, const Check& check) {
  const pugi::xml_node test = add(suite, "testcase", {{"name", check.id}, {"classname", one.name}});
  const std::string why = check.findings.empty() ? check.summary : check.findings.front().message;
  const Deviation* known = deviation_of(one, check.id);
  const bool follows_known = one.outcome == SuiteCase::Outcome::deviates || one.outcome == SuiteCase::Outcome::stale;
  if (known != nullptr && !known->occurred && one.outcome == SuiteCase::Outcome::stale) {
    add(test, "failure", {{"message", "it no longer fails: remove the deviation"}, {"type", "stale"}}, known->reason);
  } else if (check.verdict == Verdict::fail && (known != nullptr || follows_known)) {
    add(test, "skipped", {{"message", "known deviation: " + (known != nullptr ? known->reason : why)}});
  } else if (check.verdict == Verdict::fail) {
    add(test, "failure", {{"message", why}, {"type", check.id}}, check.findings.empty() ? why : findings_text(check));
  } else if (check.verdict == Verdict::inconclusive && one.outcome != SuiteCase::Outcome::deviates) {
    add(test, "error", {{"message", "inconclusive: " + why}, {"type", "inconclusive"}}, why);
  } else if (check.verdict != Verdict::pass) {
    add(test, "skipped", {{"message", why}});
  }
}

void add_case(pugi::xml_node root, const SuiteCase& one, const std::map<std::string, std::string>& shared) {
  using enum SuiteCase::Outcome;
  pugi::xml_node suite = add(root, "testsuite", {{"name", one.name}});
  std::map<std::string, std::string> provenance = one.result ? one.result->provenance : shared;
  provenance.insert(shared.begin(), shared.end());
  const pugi::xml_node properties = add(suite, "properties", {});
  for (const auto& [key, value] : provenance) add(properties, "property", {{"name", key}, {"value", value}});
  if (one.result) {
    for (const Check& check : one.result->checks) add_check(suite, one, check);
  }
  // Whatever else made a case fail the suite must show too.
  if (one.outcome != pass && one.outcome != deviates && suite.select_nodes(".//failure | .//error").empty()) {
    add(add(suite, "testcase", {{"name", "audit"}, {"classname", one.name}}),
        one.outcome == fail || one.outcome == stale ? "failure" : "error",
        {{"message", reason_of(one)}, {"type", std::string(name_of(one.outcome))}}, reason_of(one));
  }
  if (one.result) add(suite, "system-out", {}, to_text(*one.result));
  add_totals(suite);
  suite.append_attribute("skipped") = suite.select_nodes(".//skipped").size();
  const auto seconds = one.result ? seconds_in(one.result->provenance) : std::nullopt;
  add_time(suite, seconds);
  // The checks share their probes, and some servers add up the test cases' times.
  const pugi::xpath_node_set tests = suite.select_nodes("testcase");
  for (const pugi::xpath_node& test : tests)
    add_time(test.node(), seconds ? std::optional(*seconds / static_cast<double>(tests.size())) : std::nullopt, 6);
}

/// A matrix of stored results has no time of its own, but that of its cases.
std::optional<double> seconds_of(const SuiteResult& suite) {
  std::optional<double> total = seconds_in(suite.provenance);
  if (total) return total;
  for (const SuiteCase& one : suite.cases) {
    if (const auto seconds = one.result ? seconds_in(one.result->provenance) : std::nullopt)
      total = total.value_or(0) + *seconds;
  }
  return total;
}

}  // namespace

std::string to_junit(const Result& result) {
  return to_junit(SuiteResult{result.verdict, "sraudit", {case_of(result)}});
}

std::string to_junit(const SuiteResult& suite) {
  const SuiteResult shown = shareable(suite);
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  const pugi::xml_node root = add(document, "testsuites", {{"name", shown.name}});
  std::map<std::string, std::string> shared = shown.provenance;
  shared.erase(seconds_key);
  for (const SuiteCase& one : shown.cases) add_case(root, one, shared);
  add_totals(root);
  add_time(root, seconds_of(shown));
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace sraudit
