#include <gmock/gmock.h>
#include <sraudit/reports/junit.hpp>

namespace sraudit {
namespace {

using testing::HasSubstr;

Result passing() {
  return {.verdict = Verdict::pass, .checks = {{"batch", Verdict::pass}, {"lanes", Verdict::not_applicable}}};
}

TEST(JUnit, HasJustTheTotalsThatJenkinsAllowsAndTimesThatAddUp) {
  Result result = passing();
  result.provenance["seconds"] = "1234.5678";
  const std::string xml = to_junit(result);
  EXPECT_THAT(xml, HasSubstr(R"(<testsuites name="sraudit" tests="2" failures="0" errors="0" time="1234.568">)"));
  EXPECT_THAT(xml, HasSubstr(R"(tests="2" failures="0" errors="0" skipped="1" time="1234.568">)"));
  EXPECT_THAT(xml, testing::ContainsRegex(R"(<testcase name="batch" classname="[^"]*" time="617.283900")"));
}

TEST(JUnit, StatesNoTimeThatWasNotMeasured) {
  Result result = passing();
  EXPECT_THAT(to_junit(result), testing::Not(HasSubstr("time=")));
  for (const char* damaged : {"nan", "-1", "soon"}) {
    result.provenance["seconds"] = damaged;
    EXPECT_THAT(to_junit(result), testing::Not(HasSubstr("time=")));
  }
}

}  // namespace
}  // namespace sraudit
