// Every later release opens what an earlier one stored.
#include <sraudit/reports/json.hpp>
#include "built_command.hpp"

namespace {

using namespace built_command;
using Released = WithReleasedFiles;

/// A later release may add keys, but must keep each value that was stored.
void expect_nothing_lost(const std::string& stored, const std::string& again) {
  const Json kept = Json::parse(again).flatten();
  const Json values = Json::parse(stored).flatten();
  for (const auto& [place, value] : values.items()) ASSERT_EQ(kept.value(place, Json("lost")), value) << place;
}

TEST_F(Released, EachResultOpensWholeInTheCommandAndInTheReader) {
  for (const std::string name : {"cast.json", "hidden.json", "add.json", "block.json", "suite.json"}) {
    SCOPED_TRACE(name);
    const std::string stored = text_of(name);
    const Ran ran = run("sraudit report " + name + " --json - --html r.html --markdown r.md --junit r.xml");
    EXPECT_EQ(ran.status, Json::parse(stored)["verdict"] == "pass" ? 0 : 1);
    expect_nothing_lost(stored, ran.output);
    expect_nothing_lost(
        stored, std::visit([](const auto& held) { return to_json(held); }, sraudit::any_result_from_json(stored)));
  }
}

TEST_F(Released, TheSuitePassesWithTheOutcomesThatWereStored) {
  const auto outcomes = [&](const std::string& name) {
    std::map<std::string, std::string> all;
    const Json suite = Json::parse(text_of(name));
    for (const Json& one : suite["cases"]) all[one["name"]] = one["outcome"];
    return all;
  };
  const Ran ran = run("sraudit suite suite.toml --json again.json");
  ASSERT_EQ(ran.status, 0) << ran.output;
  EXPECT_EQ(outcomes("again.json"), outcomes("suite.json"));
}

}  // namespace
