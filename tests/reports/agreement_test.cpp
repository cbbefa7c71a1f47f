#include <gmock/gmock.h>
#include <sraudit/reports/json.hpp>

namespace sraudit {
namespace {

using enum Verdict;
using Outcome = SuiteCase::Outcome;

Result audit(Verdict verdict, std::vector<Check> checks) {
  return {.verdict = verdict, .from = "binary32", .checks = std::move(checks)};
}

Check failing(const std::string& id) { return {.id = id, .verdict = fail, .findings = {{"wrong"}}}; }

std::string complaint(const auto& result) try {
  any_result_from_json(to_json(result));
  return "";
} catch (const std::invalid_argument& error) {
  return error.what();
}

TEST(Agreement, APassThatItsChecksContradictIsRefused) {
  const Check passing{"batch", pass};
  EXPECT_EQ(complaint(audit(pass, {passing, {"lanes", not_applicable}})), "");
  const std::vector<std::pair<std::vector<Check>, std::string>> cases{
      {{passing, failing("lanes")}, "verdict is pass, and the checks make it fail"},
      {{passing, {"lanes", inconclusive}}, "the checks make it inconclusive"},
      {{}, "the checks make it inconclusive"},
      {{{"lanes", not_applicable}}, "the checks make it inconclusive"},
      {{passing, passing}, "checks[1].id"},
      {{{.id = "lanes", .verdict = pass, .findings = {{"wrong"}}}}, "checks[0].verdict is pass"},
      {{passing, {.id = "lanes", .verdict = not_applicable, .regions = {{"normal", fail}}}}, "checks[1].verdict"}};
  for (const auto& [checks, words] : cases) {
    EXPECT_THAT(complaint(audit(pass, checks)), testing::HasSubstr(words));
    EXPECT_THAT(complaint(Result{.verdict = pass, .checks = checks}), testing::HasSubstr(words));
  }
}

TEST(Agreement, ASuiteThatItsCasesContradictIsRefused) {
  const Result right = audit(pass, {{"batch", pass}});
  const Result wrong = audit(fail, {{"batch", pass}, failing("specials"), {"variance", fail}});
  const Deviation known{"specials", "erratum", true};
  const auto of = [](Outcome outcome, std::optional<Result> result, std::vector<Deviation> deviations = {}) {
    return SuiteCase{.outcome = outcome, .deviations = std::move(deviations), .result = std::move(result)};
  };
  EXPECT_EQ(complaint(SuiteResult{pass, "", {of(Outcome::pass, right), of(Outcome::deviates, wrong, {known})}}), "");
  const std::vector<SuiteCase> impossible{
      of(Outcome::pass, {}),
      of(Outcome::pass, wrong),
      of(Outcome::pass, audit(pass, wrong.checks)),
      of(Outcome::pass, right, {{"batch", "gone", false}}),
      {.outcome = Outcome::pass, .error = "no such file", .result = right},
      of(Outcome::deviates, wrong),
      of(Outcome::deviates, right, {{"batch", "never", true}}),
      of(Outcome::deviates, wrong, {known, {"batch", "gone", false}}),
      of(Outcome::deviates, audit(fail, {failing("specials"), failing("lanes")}), {known}),
      of(Outcome::deviates, audit(fail, {failing("specials"), {"lanes", inconclusive}}), {known}),
      of(Outcome::deviates, audit(fail, {{"specials", inconclusive}, {"lanes", fail}}), {known})};
  for (const SuiteCase& one : impossible)
    EXPECT_THAT(complaint(SuiteResult{pass, "", {one}}), testing::HasSubstr("cases[0].")) << &one - impossible.data();
  EXPECT_THAT(complaint(SuiteResult{pass, "", {of(Outcome::fail, wrong)}}), testing::HasSubstr("cases make it fail"));
  EXPECT_THAT(complaint(SuiteResult{pass}), testing::HasSubstr("cases make it inconclusive"));
}

}  // namespace
}  // namespace sraudit
