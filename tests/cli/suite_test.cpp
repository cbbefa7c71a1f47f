#include <gmock/gmock.h>
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <sraudit/cli/command_line.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/request/values.hpp>
#include <sraudit/suite/cases.hpp>
#include <sraudit/suite/deviation.hpp>
#include <sraudit/suite/outcome.hpp>
#include <sstream>

namespace sraudit::cli {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum SuiteCase::Outcome;

class Suite : public testing::Test {
 protected:
  Suite() { std::filesystem::create_directories(folder); }
  ~Suite() override { std::filesystem::remove_all(folder); }

  std::string write(const std::string& text, const std::string& name = "suite.toml") const {
    std::ofstream(folder / name) << text;
    return folder / name;
  }

  std::vector<std::string> names(const std::string& text, const std::vector<std::string>& filters = {}) const {
    const SuiteFile file = read_suite_file(write(text));
    std::vector<std::string> all;
    for (const PlannedCase& one : filtered(cases_of(file), filters)) all.push_back(one.name);
    return all;
  }

  std::pair<int, SuiteResult> ran(const std::string& text) const {
    const int status = run({"suite", write(text), "--json", folder / "out.json"});
    std::stringstream json;
    json << std::ifstream(folder / "out.json").rdbuf();
    return {status, std::get<SuiteResult>(any_result_from_json(json.str()))};
  }

  std::filesystem::path folder = testing::TempDir() + "sraudit $suite " + std::to_string(getpid());
};

std::string matrix() {
  return R"([[case]]
kernel = "lib.so:to_{to}"
from = "f32"
to = ["e4m3", "e5m2"]
expect = ["ideal", "even:3"]
exclude = [{ to = "e5m2", expect = "even:3" }]
)";
}

TEST_F(Suite, ListsMakeEveryCombinationAndFiltersChooseAmongThem) {
  EXPECT_THAT(names(matrix()), ElementsAre("lib.so:to_e4m3/f32-e4m3/ideal", "lib.so:to_e4m3/f32-e4m3/even:3",
                                           "lib.so:to_e5m2/f32-e5m2/ideal"));
  EXPECT_THAT(names(matrix(), {"E5M2", "*/even:?"}),
              ElementsAre("lib.so:to_e4m3/f32-e4m3/even:3", "lib.so:to_e5m2/f32-e5m2/ideal"));
  EXPECT_THAT([&] { names(matrix(), {"e4m3", "e2m1"}); },
              ThrowsMessage<InputError>(HasSubstr("'e2m1' matches no case")));
}

TEST_F(Suite, AnOptionWithNoEffectIsLeftOutOnlyWhereCasesShareIt) {
  const std::string common = "[defaults]\nkernel = 'builtin:ideal'\nfrom = 'bf16'\neffort = 'quick'\nrandom = 'seed'\n";
  const auto outcomes = [&](const std::string& rest) {
    std::vector<SuiteCase::Outcome> all;
    for (const SuiteCase& one : ran(common + rest).second.cases) all.push_back(one.outcome);
    return all;
  };
  EXPECT_THAT(outcomes("flush-to-zero = true\ncheckpoint = 'c'\n[[case]]\nto = 'int8'"), ElementsAre(pass));
  // The flush still counts where it can show.
  EXPECT_THAT(outcomes("[[case]]\nto = ['int8', 'e5m2']\nflush-to-zero = true"), ElementsAre(pass, fail));
  EXPECT_THAT(outcomes("[[case]]\nto = 'int8'\nflush-to-zero = true"), ElementsAre(error));
}

TEST_F(Suite, AMistakeIsRefusedWithItsLine) {
  std::string deep = "a";
  std::string many = "[1";
  for (int i = 2; i < 200; ++i) deep += ".a", many += "," + std::to_string(i);
  const std::vector<std::pair<std::string, std::string>> files{
      {matrix() + "tolerence = 0.5", ":7: unknown key 'tolerence' in [[case]] (did you mean 'tolerance'?)"},
      {"[[cases]]", ":1: unknown key 'cases' in the suite (did you mean 'case'?)"},
      {matrix() + "alpha = 0.1", "one false-alarm budget"},
      {matrix() + "shared-bits = 'no'", ":7: shared-bits is true or false"},
      {matrix() + "seed = []", ":7: this list is empty"},
      {matrix() + "capture = 'a.csv'", "not both"},
      {matrix() + "deviation = { check = 'special', reason = 'r' }", "did you mean 'specials'"},
      {matrix() + "deviation = { check = 'specials' }", "and a reason"},
      {matrix() + "deviation = { check = 'specials', reason = 'r', when = { to = 'e2m1' } }", "is for no case"},
      {matrix() + "deviation = { cause = 'other-rules', reason = 'r' }", "did you mean 'other-rule'"},
      {matrix() + matrix(), ":7: two cases are called"},
      {matrix() + "seed = " + many + "]\nbudget = " + many + "]", "more than 10000 cases"},
      {"[[case]]\nkernel = 'k'\nexpect = 'amd-hop'", ":3: no contract is called 'amd-hop' (did you mean 'amd-hip'?)"},
      {"[contracts.xla]", "built-in contract"},
      {"[contracts.c]\noverflow = 'inf'\n[[case]]\nkernel = 'k'\nexpect = 'c'\noverflow = 'nan'", ":6: the contract"},
      {"name = 'empty'", "has no cases"},
      {"\nto = e4m3", ":2: this is not TOML"},
      {deep + " = 1", "more than 16 parts"},
      {"x = ['''\n''', {" + deep + " = 1}]", ":2: a key has more than 16 parts"},
      {"name = '''\n" + deep + "\n'''", "has no cases"},
      {"name = " + std::string(10000, '['), "not TOML"},
      {std::string(1 << 21, '#'), "larger than 1 MiB"}};
  for (const auto& file : files)
    EXPECT_THAT([&] { names(file.first); }, ThrowsMessage<InputError>(HasSubstr(file.second)));
}

std::string quick() { return "[defaults]\nfrom = 'bfloat16'\nto = 'e5m2'\neffort = 'quick'\n"; }

TEST_F(Suite, ABrokenKernelStopsNothingAndAllowsNoPass) {
  write("echo wrong folder >&2", "dies.sh");
  const auto [status, suite] = ran(quick() + R"([[case]]
kernel = ["missing.so:f", "exec:sh dies.sh", "builtin:even:3"]
random = "bits:3"
expect = "even:3")");
  EXPECT_EQ(status, 2);
  EXPECT_EQ(suite.verdict, Verdict::inconclusive);
  EXPECT_THAT(suite.cases, ElementsAre(Field(&SuiteCase::error, HasSubstr("no file")),
                                       Field(&SuiteCase::error, HasSubstr("ends with 'wrong folder'")),
                                       Field(&SuiteCase::outcome, pass)));
  EXPECT_THAT(suite.cases[2].result.value().provenance.at("command"), HasSubstr("--alpha 1/3000000"));
}

TEST_F(Suite, AnOwnContractIsJudgedAndCitedAndADeviationExpected) {
  const std::string text = quick() + R"([contracts.Manual]
source = "page 7"
expect = "even:3"
[[case]]
kernel = "builtin:even:3"
expect = ["manual", "ideal"]
[[case.deviation]]
check = "probability"
reason = "three bits"
)";
  const auto [status, suite] = ran(text + "when = { expect = 'ideal' }");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(suite.cases, ElementsAre(Field(&SuiteCase::outcome, pass), Field(&SuiteCase::outcome, deviates)));
  EXPECT_THAT(suite.cases[0].result.value().contract, HasSubstr("Manual"));
  EXPECT_EQ(suite.cases[0].result.value().provenance.at("contract_source"), "page 7");

  const auto [stale_status, stale_suite] = ran(text);
  EXPECT_EQ(stale_status, 1);
  EXPECT_EQ(stale_suite.cases[0].outcome, stale);
}

TEST_F(Suite, AnInterruptionKeepsTheCasesThatAreDone) {
  write("x,bits,y\n0x3f80,0,0x3c\n", "capture.csv");
  const auto interrupted = [&] {
    const auto [status, suite] = ran(quick() + R"([[case]]
kernel = ["builtin:fastest:3", "exec:kill -INT )" +
                                     std::to_string(getpid()) + R"(", "builtin:even:3"]
random = "bits:3"
expect = "fastest:3"
[[case]]
capture = "capture.csv"
random = "bits:3")");
    for (const SuiteCase& one : suite.cases) std::cerr << name_of(one.outcome) << (one.result ? " " : "! ");
    std::_Exit(status);
  };
  // The signal stays noted for as long as its process lives.
  EXPECT_EXIT(interrupted(), testing::ExitedWithCode(3), "pass inconclusive! inconclusive! inconclusive! $");
}

TEST_F(Suite, ACheckpointKnowsTheFilesOfACommandInTheSuitesFolder) {
  const std::string text = R"([[case]]
kernel = "exec:sh 'my kernel.sh'"
from = "e4m3"
to = "e2m1"
random = "bits:1"
at = 1
budget = 1000
checkpoint = "saved"
)";
  const std::string script =
      "echo sraudit text; while read n; do for i in $(seq 0x$n); do read row; echo 0; done; echo end; done";
  write(script, "my kernel.sh");
  ASSERT_EQ(ran(text).second.cases.at(0).error, "");
  write(script + " # changed", "my kernel.sh");
  EXPECT_THAT(ran(text).second.cases.at(0).error, HasSubstr("my kernel.sh': it is left as it is"));
  EXPECT_EQ(run({"suite", folder / "suite.toml", "--json", folder / "my kernel.sh"}), 2);
  EXPECT_EQ(std::filesystem::file_size(folder / "my kernel.sh"), (script + " # changed").size());
}

SuiteCase::Outcome outcome_of(std::vector<Check> checks, const KnownDeviation& known) {
  SuiteCase one{.result = Result{.checks = std::move(checks)}};
  one.result.value().settle();
  settle(one, {&known});
  return one.outcome;
}

TEST(Deviations, CoverOnlyWhatTheyName) {
  const KnownDeviation nan{.check = "specials", .findings = {"nan"}};
  const Finding of_nan{.message = "NaN gives 0"};
  const Finding of_infinity{.message = "infinity is not as declared", .observed = "it gives nan (0x7f)"};
  const Check known{.id = "specials", .verdict = Verdict::fail, .findings = {of_nan}};
  const Check both{.id = "specials", .verdict = Verdict::fail, .findings = {of_nan, of_infinity}};
  const Check open{"lanes", Verdict::inconclusive};
  EXPECT_EQ(outcome_of({known, {"variance", Verdict::fail}}, nan), deviates);
  EXPECT_EQ(outcome_of({both}, nan), fail);
  EXPECT_EQ(outcome_of({both}, {.check = "specials"}), deviates);
  EXPECT_EQ(outcome_of({known, {.id = "overflow", .verdict = Verdict::fail, .findings = {of_nan}}}, nan), fail);
  EXPECT_EQ(outcome_of({{"specials", Verdict::pass}, {"variance", Verdict::fail}}, nan), fail);
  EXPECT_EQ(outcome_of({known, open}, nan), inconclusive);
  EXPECT_EQ(outcome_of({{"specials", Verdict::inconclusive}}, nan), inconclusive);
  EXPECT_EQ(outcome_of({{"specials", Verdict::not_applicable}}, nan), stale);
  EXPECT_EQ(outcome_of({open}, {.check = "lanes", .verdict = Verdict::inconclusive}), deviates);
}

Finding seen_in(const char* cause, std::vector<int> exponents, const std::string& extent = "") {
  return {.cause = cause, .extent = extent, .exponents = std::move(exponents), .regions = {"normal"}};
}

SuiteCase::Outcome outcome_for(std::vector<Finding> findings, const KnownDeviation& known) {
  return outcome_of({{.id = "probability", .verdict = Verdict::fail, .findings = std::move(findings)}}, known);
}

TEST(Deviations, ACauseAndARangeCoverThatCauseOnThoseInputs) {
  const KnownDeviation known{.causes = {"other-rule"}, .range = parse_range("2^-3:1")};
  EXPECT_EQ(outcome_for({seen_in("other-rule", {-3, -1})}, known), deviates);
  EXPECT_EQ(outcome_for({seen_in("other-rule", {-4, -1})}, known), fail);
  EXPECT_EQ(outcome_for({seen_in("other-rule", {-3, 0})}, known), fail);
  EXPECT_EQ(outcome_for({seen_in("other-rule", {-2}), seen_in("deterministic", {-2})}, known), fail);
  EXPECT_EQ(outcome_for({{.cause = "other-rule"}}, known), fail);
  for (const char* bad : {":", "1", "2:1", "-1:1", "a:b"}) EXPECT_THROW(parse_range(bad), InputError) << bad;
}

TEST(Deviations, ATextThatNamesExponentsCoversNoOthers) {
  const KnownDeviation known{.check = "probability", .findings = {"result exponents -1085"}};
  EXPECT_EQ(outcome_for({seen_in("other-rule", {-1085, -1084}, "result exponents -1085 to -1084")}, known), deviates);
  EXPECT_EQ(outcome_for({seen_in("other-rule", {-1085, -1084, 40}, "result exponents -1085 to -1084, 40")}, known),
            fail);
}

TEST_F(Suite, ANewFaultOutsideADeviationFailsAndIsToldItsKeys) {
  const auto ran_with = [&](const std::string& kernel) {
    return ran(quick() + "[[case]]\nkernel = 'builtin:" + kernel +
               "'\ndeviation = { cause = 'deterministic', range = ':2^-14', reason = 'r' }")
        .second.cases.at(0);
  };
  EXPECT_EQ(ran_with("subnormal-nearest").outcome, deviates);
  EXPECT_EQ(ran_with("ideal").outcome, stale);
  const SuiteCase spread = ran_with("nearest-even");
  EXPECT_EQ(spread.outcome, fail);
  EXPECT_THAT(spread.result.value().facts,
              testing::Contains(Field(&Fact::text, HasSubstr("cause = \"deterministic\", range = "))));
}

}  // namespace
}  // namespace sraudit::cli
