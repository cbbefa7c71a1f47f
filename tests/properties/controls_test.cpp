// Every built-in control, with every kind of randomness that it takes.
#include "harness.hpp"

namespace sraudit::harness {
namespace {

struct Control {
  std::string name;
  std::string caught_by;
  const char* random;
};

std::vector<Control> controls(bool faulty) {
  std::vector<Control> all;
  for (const BuiltinInfo& info : builtin_kernels()) {
    if (info.caught_by.empty() == faulty) continue;
    for (const Randomness::Kind kind : info.kinds) {
      all.push_back({std::string(info.name), std::string(info.caught_by),
                     std::array{"bits:32", "seed", "hidden"}.at(static_cast<std::size_t>(kind))});
    }
  }
  return all;
}

std::string label(const testing::TestParamInfo<Control>& info) {
  std::string text = info.param.name + "_" + info.param.random;
  std::ranges::replace_if(text, [](char letter) { return letter == '-' || letter == ':'; }, '_');
  return text;
}

class FaultyKernel : public testing::TestWithParam<Control> {};

TEST_P(FaultyKernel, IsCaughtByItsCheckWithAWitness) {
  const auto& [name, caught_by, random] = GetParam();
  const bool is_subtle =
      name == "smooth-bias" || name == "equality" || name == "rounded-sum" || name == "reversed-pairs";
  const Result result = audit_builtin(name, "binary32", name == "rounded-sum" ? "int16" : "e5m2", random,
                                      is_subtle ? Options{} : quick());
  EXPECT_EQ(result.verdict, Verdict::fail);
  ASSERT_THAT(result.check(caught_by).findings, testing::Not(testing::IsEmpty()));
  EXPECT_TRUE(result.check(caught_by).findings.front().witness);
  // Bias is not blamed on dependence, nor dependence on bias.
  const bool is_dependent = caught_by == "lanes" || caught_by == "streams";
  if (is_dependent) {
    EXPECT_NE(result.check("probability").verdict, Verdict::fail);
    EXPECT_NE(result.check(caught_by == "lanes" ? "streams" : "lanes").verdict, Verdict::fail);
  } else if (caught_by != "batch") {
    EXPECT_THAT(ids(result), testing::Each(testing::Not(testing::AnyOf("lanes", "streams", "batch"))));
  }
}

INSTANTIATE_TEST_SUITE_P(Builtin, FaultyKernel, testing::ValuesIn(controls(true)), label);

class RightKernel : public testing::TestWithParam<Control> {};

TEST_P(RightKernel, Passes) {
  for (const char* to : {"e4m3", "int8"}) {
    EXPECT_EQ(audit_builtin(GetParam().name, "binary32", to, GetParam().random).verdict, Verdict::pass) << to;
  }
}

INSTANTIATE_TEST_SUITE_P(Builtin, RightKernel, testing::ValuesIn(controls(false)), label);

class FormatPair : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(FormatPair, IdealPassesAndFewBitsFail) {
  const auto [from, to] = GetParam();
  for (const char* random : {"bits:32", "seed"}) {
    for (const Output output : {Output::code, Output::value}) {
      EXPECT_EQ(audit(*builtin("ideal", from, to, random, output), quick()).verdict, Verdict::pass) << random;
    }
    EXPECT_THAT(ids(audit_builtin("fastest:1", from, to, random)), testing::Contains("probability")) << random;
  }
}

INSTANTIATE_TEST_SUITE_P(Builtin, FormatPair,
                         testing::ValuesIn(std::vector<std::pair<const char*, const char*>>{
                             {"binary64", "binary32"},
                             {"binary64", "e2m1"},
                             {"binary32", "tf32"},
                             {"tf32", "bfloat16"},
                             {"binary32", "e8m0"},
                             {"binary32", "binary8p1se"},
                             {"binary16", "binary8p4ue"},
                             {"binary16", "e5m2fnuz"},
                             {"binary16", "bfloat16"},
                             {"bfloat16", "binary16"},
                             {"binary32", "int4"},
                             {"binary32", "uint8"},
                             {"binary32", "int32"},
                             {"binary64", "int64"},
                             {"int32", "bfloat16"},
                             {"uint64", "binary32"},
                             {"fixed:bits=16,frac=8", "int8"},
                             {"e4m3", "e2m1"}}));

}  // namespace
}  // namespace sraudit::harness
