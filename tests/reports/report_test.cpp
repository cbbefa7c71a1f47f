#include <gmock/gmock.h>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/text.hpp>

namespace sraudit {
namespace {

using testing::HasSubstr;

Result example() {
  Result result{.verdict = Verdict::fail,
                .kernel = "evil\x1b[2J\n\"\xff.so:f",
                .from = "binary32",
                .to = "e4m3",
                .random = "seed",
                .evaluations = ~0ULL};
  result.checks = {{"lanes",
                    Verdict::fail,
                    Evidence::sampled,
                    "",
                    {{.message = "shared", .witness = Witness{"0x1", "1", {}, "0x2", 3, 4}, .exponents = {-3}}}},
                   {"batch", Verdict::not_applicable, Evidence::complete, "why"}};
  result.bias = {.mean = 0.1, .worst = "3/32", .estimated = true, .mean_interval = Bounds{0.1 + 0.2, 1}};
  return result;
}

TEST(Json, ReadsBackAsItWasWritten) {
  const std::string text = to_json(example());
  const Result again = result_from_json(text);
  EXPECT_EQ(to_json(again), text);
  EXPECT_EQ(again.bias.mean, Quantity(0.1));
  EXPECT_EQ(again.bias.worst, Quantity("3/32"));
  EXPECT_EQ(again.bias.mean_interval.value()[0], 0.1 + 0.2);
  EXPECT_EQ(again.check("batch").verdict, Verdict::not_applicable);
  EXPECT_EQ(again.check("lanes").findings.at(0).witness.value().seed, "0x2");
}

TEST(Json, ProvenanceNamesTheRuleThatTheResultDoes) {
  Result result = example();
  result.provenance["algorithm_identified"] = "ideal:8";
  result.settle();
  EXPECT_EQ(result_from_json(to_json(result)).provenance.at("algorithm_identified"), "none");
  result.identified = {"fastest", 3};
  result.settle();
  EXPECT_EQ(result_from_json(to_json(result)).provenance.at("algorithm_identified"), "fastest:3");
}

TEST(Json, RefusesWhatIsNotAResult) {
  for (const char* text : {"", "[]", R"({"schema": "sraudit/0"})", R"({"schema": "sraudit/1", "verdict": "maybe"})"}) {
    EXPECT_THROW(result_from_json(text), std::invalid_argument) << text;
  }
  EXPECT_THAT([] { result_from_json("{\n\"a\": 1,\n}"); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("in line 3")));
}

TEST(Json, RefusesDeepNestingButNotBracketsInText) {
  const std::string brackets(100, '[');
  EXPECT_THAT([&] { result_from_json(brackets); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("nested more than 64 deep")));
  EXPECT_EQ(result_from_json(to_json(Result{.kernel = '"' + brackets})).kernel, '"' + brackets);
}

TEST(Text, KeepsAKernelsNameFromMovingTheCursor) {
  const std::string text = to_text(example());
  EXPECT_THAT(text, testing::StartsWith("FAIL  evil [2J \""));
  EXPECT_THAT(text, HasSubstr("lanes         shared"));
  EXPECT_THAT(text, HasSubstr("(estimated)"));
}

}  // namespace
}  // namespace sraudit
