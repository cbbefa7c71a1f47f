#include <sraudit/reports/combination.hpp>

#include <fmt/format.h>
#include <sraudit/reports/agreement.hpp>
#include <sraudit/reports/phrases.hpp>

namespace sraudit {

SuiteResult combine(const std::vector<std::variant<Result, SuiteResult>>& results, const std::string& name) {
  SuiteResult all{.name = name.empty() ? fmt::format("{} results", results.size()) : name};
  for (const auto& stored : results) {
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

}  // namespace sraudit
