#include <cfenv>
#include <numeric>
#include "harness.hpp"

namespace sraudit {
namespace {

using namespace harness;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const Figure& figure(const Result& result, const std::string& id) {
  const auto found = std::ranges::find(result.figures, id, &Figure::id);
  if (found == result.figures.end()) throw std::out_of_range("no figure is called " + id);
  return *found;
}

std::vector<std::string> regions_with(const Result& result, const char* check, Verdict verdict) {
  std::vector<std::string> names;
  for (const RegionVerdict& one : result.check(check).regions) {
    if (one.verdict == verdict) names.push_back(one.region);
  }
  return names;
}

TEST(Figures, TheMeanResultShowsEachRulesBias) {
  for (const auto& [rule, label, bias] : {std::tuple("fastest:3", "bias −3/64", -3.0 / 64),
                                          {"fast:3", "bias +1/64", 1.0 / 64},
                                          {"even:3", "bias 0", 0.0}}) {
    const Result result = audit_builtin(rule, "bfloat16", "e5m2");
    EXPECT_THAT(figure(result, "mean").title, HasSubstr(label));
    const Series& mean = figure(result, "mean").series.front();
    ASSERT_EQ(mean.x.size(), 32);
    const double above = std::reduce(mean.y.begin(), mean.y.end()) - std::reduce(mean.x.begin(), mean.x.end());
    EXPECT_NEAR(above / 32 / 0.25, bias, 1e-5) << rule;
    // Ties to even make plateaus of three inputs and of five.
    EXPECT_EQ(std::ranges::count(mean.y, 1.03125), bias == 0 ? 3 : 4) << rule;
    EXPECT_EQ(figure(result, "profiles").rows.size(), 8);
  }
}

TEST(Figures, TheyShowTheGapAndTheRegionsThatAreWrong) {
  const Result result = audit_builtin("subnormal-nearest", "binary32", "e4m3", "bits:20");
  EXPECT_THAT(figure(result, "values").caption, HasSubstr("(subnormal), where a fault was found"));
  EXPECT_THAT(figure(result, "variance").series.front().y, Each(0.0));
  EXPECT_THAT(regions_with(result, "probability", Verdict::pass), ElementsAre("normal"));
  EXPECT_THAT(regions_with(result, "probability", Verdict::fail), ElementsAre("subnormal", "next to zero"));
  const Series& map = figure(result, "error-map").series.front();
  EXPECT_GT(std::ranges::count_if(map.low, [](double error) { return error != 0; }), 0);
  for (std::size_t i = 0; i < map.x.size(); ++i) EXPECT_TRUE(map.x[i] < -6 || map.low[i] == 0) << map.x[i];
}

TEST(Figures, TheGapNextToZeroIsDrawnForASourceWithNoZero) {
  EXPECT_FALSE(figure(audit_builtin("few-bits", "e8m0", "e4m3", "seed"), "mean").series.front().x.empty());
}

TEST(Figures, AFarDependenceStandsOut) {
  const Result result = audit_builtin("index-wraps", "binary32", "e4m3", "hidden");
  const Series& seen = figure(result, "dependence-by-distance").series.front();
  EXPECT_EQ(seen.x.at(std::ranges::max_element(seen.y) - seen.y.begin()), 65536);
  EXPECT_EQ(std::ranges::max(seen.y), 1);
}

TEST(Figures, TheyAreTheSameOnAnyNumberOfThreads) {
  const auto drawn = [](int threads) {
    std::vector<std::vector<double>> values;
    for (const Figure& one :
         audit_builtin("fast:8", "binary32", "e4m3", nullptr, {.effort = Effort::quick, .threads = threads}).figures)
      values.push_back(one.series.front().y);
    return values;
  };
  EXPECT_EQ(drawn(1).size(), 6);
  EXPECT_EQ(drawn(1), drawn(3));
}

TEST(Provenance, ShowsAModeThatTheKernelChanged) {
  ElementKernel kernel("bits:16", [](const Element& element) {
    if (element.index == 0) std::fesetround(FE_TOWARDZERO);
    return add_noise(element.x, element.word);
  });
  const Result result = audit(kernel, {.budget = 1 << 20, .threads = 1});
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(result.provenance.at("modes_after_loading"), HasSubstr("rounding to nearest, flush-to-zero off"));
  EXPECT_THAT(result.provenance.at("modes_after_running"), HasSubstr("rounding toward zero"));
}

}  // namespace
}  // namespace sraudit
