// The built command, run as a user runs it.
#include "built_command.hpp"

namespace {

using namespace built_command;
using testing::ElementsAre;
using testing::HasSubstr;

Ran sraudit(const std::string& arguments) { return shell("sraudit " + arguments); }

Ran audit(const std::string& symbol, const std::string& flags = "--random bits:16") {
  return sraudit("audit '" KERNELS "':" + symbol + " --from binary32 --to bfloat16 --effort quick --json - " + flags +
                 " 2>/dev/null");
}

std::vector<std::string> failed(const Json& result) {
  std::vector<std::string> ids;
  for (const Json& check : result["checks"]) {
    if (check["verdict"] == "fail") ids.push_back(check["id"]);
  }
  return ids;
}

Json finding(const Json& result, const std::string& id) {
  for (const Json& check : result["checks"]) {
    if (check["id"] == id) return check["findings"].at(0);
  }
  return {};
}

TEST(Library, AMatrixKernelIsJudgedAcrossItsRows) {
  const Json found = finding(audit("matrix_of_one_row", "--random seed --shape matrix").json(), "lanes");
  EXPECT_THAT(found["message"], HasSubstr("one row of noise"));
  EXPECT_EQ(found["witness"]["indices"], Json({1, 0}));
}

TEST(Library, EveryCallingStylePasses) {
  const std::vector<std::pair<std::string, std::string>> kernels{
      {"right", "--random bits:16"},
      {"wide_words", "--random bits:64"},
      {"values", "--random bits:16 --output value"},
      {"seeded", "--random seed:64"},
      {"hidden", "--random hidden"},
      {"matrix", "--random seed --shape matrix"},
      {"matrix", "--random seed --shape 3x40x50"},
      {"scalar", "--random bits:32 --scalar"},
      {"scalar_seeded", "--random seed --scalar"},
      {"scalar_hidden", "--random hidden --scalar"},
      {"chatty", "--random bits:16"},
      {"scalar_double_to_int8_value", "--random bits:32 --scalar --output value --from binary64 --to int8"}};
  for (const auto& [symbol, flags] : kernels) {
    const Ran ran = audit(symbol, flags);
    EXPECT_EQ(ran.status, 0) << symbol;
    EXPECT_EQ(ran.json()["verdict"], "pass") << symbol;
  }
}

TEST(Execution, ACrashNamesItsInputAndHidesNoOtherFinding) {
  const Ran ran = audit("crashes_on_infinity", "--random bits:16 --scalar");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(failed(ran.json()), ElementsAre("probability", "mean-bias", "variance", "execution"));
  const Json crash = finding(ran.json(), "execution");
  EXPECT_THAT(crash["message"].get<std::string>(), HasSubstr("crashes"));
  EXPECT_EQ(crash["witness"]["x"], "0x7f800000");
}

TEST(Execution, ExitZeroIsNoPass) {
  const Ran ran = audit("exits_in_one_binade", "--random bits:16 --scalar");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(std::stoul(finding(ran.json(), "execution")["witness"]["x"].get<std::string>(), nullptr, 16) >> 23, 200);
}

TEST(Execution, AHangIsCutShortAndNamesItsInput) {
  const Json hang = finding(audit("hangs_on_infinity", "--random bits:16 --scalar --timeout 1").json(), "execution");
  EXPECT_THAT(hang["message"].get<std::string>(), HasSubstr("hangs"));
  EXPECT_EQ(hang["witness"]["x"], "0xff800000");
}

TEST(Execution, AnErrorNamesTheShortestCallThatGivesIt) {
  const Json error = finding(audit("refuses_long_calls").json(), "execution");
  EXPECT_EQ(error["message"], "the kernel returns the error 7");
  EXPECT_EQ(error["witness"]["length"], 50001);
}

TEST(Batch, MemoryFaultsFailItAlone) {
  for (const auto& [symbol, words] : {std::pair("overruns", "past the end"),
                                      {"skips_the_tail", "unwritten"},
                                      {"overwrites_input", "writes to its inputs"}}) {
    const Json result = audit(symbol).json();
    EXPECT_THAT(failed(result), ElementsAre("batch")) << symbol;
    EXPECT_THAT(finding(result, "batch")["message"].get<std::string>(), HasSubstr(words));
  }
}

TEST(Threads, AKernelThatIsNotThreadSafeIsAuditedOnOne) {
  const Json result = audit("shares_scratch", "--random bits:16 --threads 4 --effort standard --longest 2^21").json();
  EXPECT_EQ(result["verdict"], "pass");
  EXPECT_THAT(result["notes"].at(0).get<std::string>(), HasSubstr("not thread-safe"));
}

TEST(Findings, ReplayFailsAndAcceptPasses) {
  for (const std::string kernel :
       {"fast:5", "fastest:4:signed --random seed", "flush-after", "nan-lost", "equality", "draw-per-vector"}) {
    const std::string command = "audit builtin:" + kernel + " --from binary32 --to 'float:e=5, m=2' --effort quick";
    const Json result = sraudit(command + " --json").json();
    ASSERT_EQ(result["verdict"], "fail") << kernel;
    for (const Json& check : result["checks"]) {
      for (const Json& found : check["findings"]) {
        EXPECT_THAT(failed(shell(found["replay"].get<std::string>() + " --json").json()),
                    testing::Contains(check["id"]))
            << found["replay"];
        const std::string accept = found["accept"];
        EXPECT_TRUE(accept.empty() || sraudit(std::string(command).append(" ").append(accept)).status == 0)
            << kernel << " " << accept;
      }
    }
  }
}

TEST(Usage, EachMistakeGivesStatusTwoAndOneLineThatSaysWhatToChange) {
  const std::string formats = " --from binary32 --to e4m3";
  const std::string ideal = "audit builtin:ideal" + formats;
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "name a command"},
      {ideal + " --colour", "--colour"},
      {"audit builtin:ideal --from binary32", "--to"},
      {ideal + " --to e9m9", "list formats"},
      {"audit builtin:best" + formats, "list kernels"},
      {"audit missing.so:f --random seed" + formats, "no file 'missing.so'"},
      {"audit '" KERNELS "':absent --random seed" + formats, "extern \"C\""},
      {"audit '" KERNELS "':right" + formats, "add --random"},
      {ideal + " --random bits:65", "1 to 64"},
      {ideal + " --effort most", "quick, standard"},
      {ideal + " --alpha 2", "--alpha"},
      {ideal + " --shared-bits=no", "shared-bits"},
      {ideal + " --budget 1.5", "whole number"},
      {ideal + " --json /missing/result.json", "cannot write"},
      {ideal + " --effort complete", "years"},
      {ideal + " --random seed --effort complete", "--effort sweep"},
      {"oracle 1e9 --to e4m3", "-448 to 448"},
      {"oracle 1 --to e4m3 --rule fast", "--bits"},
      {"audit builtin:even:3 --from bf16 --to e5m2 --threads 0", "from 1 to 256"},
      {"model --p 2 --n 5", "from 0 to 1"},
      {"list cats", "formats"}};
  for (const auto& [arguments, words] : mistakes) {
    const Ran ran = sraudit(arguments + " 2>&1");
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_THAT(ran.output, HasSubstr(words)) << arguments;
    EXPECT_EQ(std::ranges::count(ran.output, '\n'), 1) << ran.output;
  }
}

TEST(Audit, InconclusiveIsStatusThree) {
  EXPECT_EQ(sraudit("audit builtin:ideal --from e4m3 --to binary32").status, 3);
}

TEST(Audit, WritesJsonToAFileAndTextToTheTerminal) {
  const std::string path = testing::TempDir() + "sraudit-result.json";
  const Ran ran = sraudit("audit builtin:fastest:3 --from bfloat16 --to e5m2 --json " + path);
  EXPECT_THAT(ran.output,
              testing::StartsWith(
                  "FAIL  builtin:fastest:3   bfloat16 -> e5m2, 3 random bits   complete: 524,288 of 524,288 cases\n"));
  EXPECT_THAT(ran.output, HasSubstr("-1/16 from limited random bits, +1/64 from limited-precision inputs"));
  const Json result = Json::parse(std::ifstream(path));
  std::filesystem::remove(path);
  EXPECT_EQ(result["identified"], Json({{"rule", "fastest"}, {"bits", 3}}));
  EXPECT_EQ(result["bias"]["mean"], "-3/64");
  EXPECT_EQ(result["bias"]["worst"], "3/32");
}

TEST(Oracle, GivesExactFractions) {
  const Json ideal = sraudit("oracle -0x1.5p2 --to e5m2 --json -").json();
  EXPECT_THAT((std::vector<std::string>{ideal["a"], ideal["b"], ideal["probability"], ideal["variance"]}),
              ElementsAre("-6", "-5", "3/4", "3/16"));
  EXPECT_EQ(sraudit("oracle 16/3 --to e5m2 --rule fastest --bits 2 --json").json()["probability"], "1/4");
}

TEST(Profiles, ListsEachThreshold) {
  const auto thresholds = [](const std::string& rule) {
    std::vector<std::string> found;
    const Json result = sraudit("profiles --to e5m2 --bits 2 --at 5 --json --rule " + rule).json();
    for (const Json& profile : result["profiles"]) found.push_back(profile["threshold"]);
    return found;
  };
  EXPECT_THAT(thresholds("fastest"), ElementsAre("6", "23/4", "11/2", "21/4"));
  EXPECT_THAT(thresholds("fast"), ElementsAre("47/8", "45/8", "43/8", "41/8"));
  EXPECT_EQ(sraudit("profiles --to e5m2 --bits 3 --at 5 --rule fast --from bfloat16 --json").json()["bias"]["mean"],
            "1/64");
}

TEST(Model, IsExactAndSaysThatItDrawsNothing) {
  const Json model = sraudit("model --p 0.25 --n 100 --json").json();
  EXPECT_EQ(model["mean"], "1/4");
  EXPECT_EQ(model["variance"], "3/1600");
  EXPECT_EQ(model["pmf"].size(), 101);
  EXPECT_THAT(sraudit("model --p 0.25 --n 100").output, HasSubstr("draws nothing"));
  // Only the exact fractions of the JSON are too long for this.
  EXPECT_THAT(sraudit("model --p 0.25 --n 20000").output, HasSubstr("3/320000"));
}

TEST(List, NamesThatItPrintsAreAccepted) {
  const Json listed = sraudit("list formats --json").json();
  ASSERT_GE(listed["formats"].size(), 20);
  for (const Json& format : listed["formats"])
    EXPECT_EQ(sraudit("oracle 1 --to " + format["name"].get<std::string>()).status, 0);
  EXPECT_THAT(sraudit("list kernels").output, HasSubstr("builtin:carry-lost"));
  EXPECT_THAT(sraudit("list checks").output, HasSubstr("exact-values"));
}

}  // namespace
