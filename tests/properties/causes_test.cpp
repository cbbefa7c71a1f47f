// A cause is named only if its model explains what was seen.
#include <sraudit/properties/quantiser/blocks/scaled_target.hpp>

#include "shaped_harness.hpp"

namespace sraudit::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> causes(const Result& result) {
  std::vector<std::string> all;
  for (const Check& check : result.checks) {
    for (const Finding& found : check.findings) all.push_back(found.cause);
  }
  return all;
}

TEST(Causes, ASmoothBiasIsNotCalledIdeal) {
  const Result result = audit_elements("bits:32", [](const Element& in) {
    const double v = std::ldexp(in.x & 0xffff, -16);
    return add_noise(in.x & 0x7fffffff, 0) >= 0x7f80
               ? add_noise(in.x, 0)
               : (in.x >> 16) + (std::ldexp(in.word, -32) < v + v * (1 - v) / 128 ? 1 : 0);
  });
  EXPECT_THAT(causes(result), ElementsAre("wrong-probability", "wrong-probability"));
  EXPECT_THAT(finding(result, "mean-bias").message, Not(HasSubstr("ideal")));
}

TEST(Causes, WhereASearchStoppedIsNoExtent) {
  const Result result =
      audit_elements("seed", [](const Element& in) { return add_noise(in.x, 0x7fff + (in.x >> 16 & 1)); });
  EXPECT_THAT(causes(result), ElementsAre("deterministic"));
  EXPECT_THAT(finding(result, "probability").extent, testing::AllOf(HasSubstr("every binade"), Not(HasSubstr("%"))));
}

TEST(Causes, AGeneratorThatKeeps32BitsOfItsSeedIsToldToDeclareSo) {
  const Result result = audit_elements(
      "seed:64", [](const Element& in) { return add_noise(in.x, draw(in.seed & 0xffffffff, in.index)); });
  EXPECT_THAT(causes(result), ElementsAre("narrow-seed"));
  EXPECT_EQ(finding(result, "streams").accept, "--random seed");
}

TEST(Causes, AGeneratorThatKeepsItsStateIsToldOfItsPeriod) {
  std::uint64_t state = 0;
  const Result result =
      audit_elements("hidden", [&](const Element& in) { return add_noise(in.x, draw(1, state++ % 65535)); }, {});
  EXPECT_EQ(finding(result, "streams").cause, "short-period");
  EXPECT_THAT(finding(result, "streams").message, HasSubstr("65,535"));
}

template <int binades>
double skips(double a, double b, double& /*u*/) {
  if (std::abs(a) < std::abs(b)) std::swap(a, b);
  return std::abs(b) < std::ldexp(std::abs(a), -binades) ? a : a + b;
}

TEST(Causes, AnAdderThatSkipsSmallAddendsIsNotSaidToRoundItsSum) {
  for (const Result& result : {audit_adder("bits:32", skips<20>, {.longest = 1 << 16}),
                               audit_adder("bits:32", skips<16>, {.longest = 1 << 16})}) {
    EXPECT_THAT(causes(result), ElementsAre("wrong-probability"));
    EXPECT_EQ(finding(result, "probability").accept, "");
  }
  // Draws show only that it does so from 17 binades on, and then that this is not all. So few do not always show that.
  std::vector<std::string> messages;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Finding sampled =
        finding(audit_adder("seed", skips<16>, {.effort = Effort::quick, .seed = seed}), "probability");
    messages.push_back(sampled.message);
    EXPECT_EQ(sampled.accept, "");
  }
  EXPECT_THAT(messages, testing::Contains(HasSubstr("ignores an addend")));
}

TEST(Causes, AQuantiserIsNotBlamedForAClampThatItDoesNotMake) {
  const Format to = parse_format("uint8");
  const Shape shape = quantiser::Scheme{.scale = parse_format("binary32"), .has_zero_point = true}.shape(to);
  using Scaled = double (*)(double x, double scale);
  for (const Scaled scaled : std::array<Scaled, 2>{[](double x, double scale) { return x / (scale + 1e-8); },
                                                   [](double x, double scale) { return std::abs(x) / scale; }}) {
    ShapedKernel kernel(
        {.from = parse_format("binary32"), .to = to, .randomness = Randomness::parse("seed"), .shape = shape},
        [=](const Call& call, std::size_t i, double u) -> Code {
          const double target =
              scaled(call.x().as<float>()[i], *call.operands[1].as<float>()) + *call.operands[2].as<std::int32_t>();
          const double held = std::isnan(target) ? 0 : std::clamp(target, 0.0, 255.0);
          return static_cast<Code>(held) + (u < held - std::floor(held) ? 1 : 0);
        });
    const Result result = audit(kernel, quick());
    EXPECT_THAT(causes(result),
                testing::AllOf(testing::Contains("wrong-result"), Not(testing::Contains("early-clamp"))));
    for (const Finding& found : result.check("neighbors").findings) EXPECT_THAT(found.expected, Not(HasSubstr("-0 ")));
  }
}

}  // namespace
}  // namespace sraudit::harness
