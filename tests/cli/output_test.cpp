// Where a command's answer goes, and what it must leave alone.
#include "built_command.hpp"

namespace {

using namespace built_command;
using testing::HasSubstr;

class Outputs : public WithReleasedFiles {
 protected:
  Outputs() {
    std::ofstream(folder / "sraudit.toml")
        << "[[case]]\nkernel = 'builtin:fastest:3'\nfrom = 'e4m3'\nto = 'e2m1'\nlongest = 4096\n"
           "expect = 'fastest:3'\ncheckpoint = 'saved'\n";
  }

  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> all;
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder))
      all[path.filename()] = text_of(path.filename());
    return all;
  }

  void expect_refusal(const std::string& command, const std::string& words) const {
    const auto before = files();
    const Ran ran = run(command);
    EXPECT_EQ(ran.status, 2) << command;
    EXPECT_THAT(ran.output, HasSubstr(words)) << command;
    EXPECT_EQ(std::ranges::count(ran.output, '\n'), 1) << ran.output;
    EXPECT_TRUE(files() == before) << command;
  }

  /// The status of a command whose descriptor 3 is a pipe with no reader.
  int status_beside_a_closed_pipe(const std::string& command) const {
    return run("mkfifo pipe && exec 4<>pipe 3>pipe 4<&- && rm pipe && " + command).status;
  }

  const std::string audit = "sraudit audit builtin:fastest:1 --from e4m3 --to e2m1 --longest 4096 ";
  const std::string verify = "sraudit verify --from binary32 --to bfloat16 --random bits:16 ";
};

TEST_F(Outputs, NoRouteLeadsOntoAnInput) {
  run("ln capture.csv hard.json; ln -s capture.csv soft.json; echo 'exit 1' >sim.sh; echo '{\"a\": 1}' >set.json");
  const std::string cast = " --from e4m3 --to e2m1 --random seed ";
  for (const std::string& command :
       {verify + "- --json capture.csv <capture.csv", verify + "- --json hard.json <capture.csv",
        verify + "/dev/stdin --json soft.json <capture.csv", verify + "/dev/fd/3 --json hard.json 3<capture.csv",
        verify + "capture.csv --json /dev/fd/3 3>>capture.csv", verify + "capture.csv >>capture.csv",
        "sraudit audit 'exec:sh sim.sh --settings=set.json'" + cast + "--json set.json",
        "sraudit audit 'exec:sh sim.sh $PWD/set.json'" + cast + "--json set.json",
        "HOME=$PWD sraudit audit 'exec:sh -c \"sh sim.sh ~/se?.json\"'" + cast + "--json set.json",
        "sraudit audit 'exec:sh sim.sh -cset.json'" + cast + "--json set.json",
        "sraudit audit sim.sh:f" + cast + "--markdown sim.sh", std::string("sraudit suite suite.toml --json hard.json"),
        std::string("sraudit report - --json cast.json <cast.json")})
    expect_refusal(command, "the input");
  expect_refusal(verify + "- --json /dev/stdin <capture.csv", "the input");
}

TEST_F(Outputs, AFileThatIsNoReportOfTheFormIsNotReplaced) {
  run("printf '## Casts\\n' | cat - suite.toml >other.toml; echo 'SHIFT = 8' >imported.py");
  for (const std::string flag : {"--json", "--html", "--markdown", "--junit"}) {
    expect_refusal("sraudit suite " + flag + " other.toml", "would overwrite 'other.toml'");
    expect_refusal(audit + flag + " imported.py", "would overwrite 'imported.py'");
    expect_refusal("sraudit report " + flag + " cast.json hidden.json", "would overwrite 'cast.json'");
  }
  run("cp proof.ckpt saved.json");
  expect_refusal(audit + "--json saved.json", "would overwrite 'saved.json'");
  expect_refusal("cat capture.csv 2>/dev/null | " + verify + "- --json capture.csv", "would overwrite 'capture.csv'");
  expect_refusal("sraudit report --json cast.json hidden.json add.json", "put --json last");
  expect_refusal("sraudit report cast.json --json suite.json hidden.json add.json", "put --json last");
}

TEST_F(Outputs, TwoOutputsNeverShareAFile) {
  run("echo '{\"a\": 1}' >log.json; ln -s new.json link.html");
  expect_refusal(audit + "--json new.json --html link.html", "both write to");
  expect_refusal(audit + "--json log.json >>log.json", "--json and standard output both write to");
  expect_refusal(audit + "--json /dev/fd/1 --html -", "both write to standard output");
  expect_refusal(audit + "--json new.json --checkpoint ./new.json", "name the same file");
  expect_refusal(audit + "--checkpoint log.json >>log.json", "--checkpoint and standard output");
  expect_refusal("sraudit suite --json saved", "name the same file");
}

TEST_F(Outputs, ACommandReplacesItsOwnEarlierReports) {
  const std::vector<std::string> commands{audit, "sraudit suite ", "sraudit report cast.json ",
                                          "sraudit report cast.json hidden.json "};
  for (const std::string& command : commands) {
    for (int round = 0; round < 2; ++round)
      EXPECT_LT(run(command + "--json a --html b --markdown c --junit d").status, 2) << command;
  }
  for (const std::string results : {"cast.json", "cast.json add.json", "cast.json add.json hidden.json"}) {
    std::filesystem::remove(folder / "out.json");
    for (int round = 0; round < 2; ++round)
      EXPECT_LT(run("sraudit report --json out.json " + results).status, 2) << results;
  }
  EXPECT_LT(run("sraudit report --json=out.json add.json").status, 2);
  EXPECT_EQ(Json::parse(text_of("out.json"))["operation"], "add");
}

TEST_F(Outputs, ADescriptorIsWrittenToAndNotReplaced) {
  EXPECT_EQ(run("echo first >log; " + audit + "--junit /dev/stderr 2>>log").status, 1);
  EXPECT_THAT(text_of("log"), testing::StartsWith("first\n<?xml"));
  EXPECT_EQ(run(audit + "--json /dev/null --html /dev/null >/dev/null").status, 1);
  run("sraudit audit 'exec:echo own words /dev/stdout' --from e4m3 --to e2m1 --random seed >log 2>&1");
  EXPECT_THAT(text_of("log"), HasSubstr("own words"));
}

TEST_F(Outputs, BrokenStreamsLoseNeitherTheReportNorTheVerdict) {
  for (const std::string streams : {"2>/dev/full", "2>&-", ">&-", "<&-", "<&- >&- 2>&-", ">&3", ">&3 2>&3"}) {
    const std::string report = "--junit r.xml " + streams;
    for (const auto& [command, status] : {std::pair(audit, 1),
                                          {"sraudit suite ", 0},
                                          {"sraudit report suite.json ", 0},
                                          {verify + "capture.csv --expect fastest:16 --layout low ", 0}}) {
      std::filesystem::remove(folder / "saved");
      std::filesystem::remove(folder / "r.xml");
      EXPECT_EQ(status_beside_a_closed_pipe(command + report), status) << command << streams;
      EXPECT_THAT(text_of("r.xml"), testing::EndsWith("</testsuites>\n")) << command << streams;
    }
  }
  EXPECT_EQ(status_beside_a_closed_pipe(audit + "--json >&3"), 1);
  EXPECT_EQ(status_beside_a_closed_pipe("sraudit list cats 2>&3"), 2);
  EXPECT_EQ(status_beside_a_closed_pipe("sraudit vectors --from e4m3 --to e2m1 --random bits:4 >&3"), 141);
}

TEST_F(Outputs, AnAnswerThatIsLostIsAnError) {
  expect_refusal(audit + "--json >&-", "cannot write to standard output");
  expect_refusal(audit + "--json >/dev/full", "No space left");
  EXPECT_EQ(run(audit + "--json r.json >/dev/full").status, 2);
  EXPECT_EQ(Json::parse(text_of("r.json"))["verdict"], "fail");
}

TEST_F(Outputs, ALimitOnFileSizeIsNamedAndLeavesTheOldReport) {
  expect_refusal("ulimit -f 8; sraudit report cast.json --json hidden.json >/dev/null", "ulimit -f");
  expect_refusal("ulimit -f 8; " + audit + "--html new.html >/dev/null", "ulimit -f");
}

TEST_F(Outputs, OnlyARunWithJUnitHoldsItsTime) {
  for (const std::string& command : {audit, verify + "capture.csv ", std::string("sraudit suite ")}) {
    run(command + "--json one.json --junit r.xml; rm -f saved");
    run(command + "--json two.json");
    EXPECT_THAT(text_of("two.json"), testing::Not(testing::HasSubstr("\"seconds\"")));
    const Json one = Json::parse(text_of("one.json"));
    for (const Json& change : Json::diff(one, Json::parse(text_of("two.json"))))
      EXPECT_THAT(change["path"].get<std::string>(), testing::EndsWith("/provenance/seconds"));
    const std::string seconds = one["provenance"]["seconds"];
    EXPECT_GT(std::stod(seconds), 0);
    EXPECT_THAT(text_of("r.xml"), testing::ContainsRegex("<testsuites [^>]* time=\"" + seconds + "\">"));
    EXPECT_EQ(run("sraudit report one.json two.json --json").json()["setup"], Json::array());
  }
}

TEST_F(Outputs, AnOptionWithNoEffectIsRefused) {
  expect_refusal("sraudit report cast.json --field a=b", "drop --field");
  expect_refusal("sraudit suite --list --alpha 0.1", "leave out --alpha");
  expect_refusal("sraudit suite --list --json --field a=b", "leave out --field");
}

}  // namespace
