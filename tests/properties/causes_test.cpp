// A cause is named only if its model explains what was seen.
#include <cmath>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/properties/quantiser/blocks/scaled_target.hpp>

#include "harness.hpp"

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

std::uint64_t draw(std::uint64_t seed, std::uint64_t index) { return mix(mix(seed) + index); }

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

/// A kernel of any shape that is given by what it does to each element.
class ShapedKernel final : public Kernel {
 public:
  using Compute = std::function<Code(const Call&, std::size_t index, double u)>;

  ShapedKernel(Signature signature, Compute compute)
      : Kernel("test", std::move(signature)), compute_(std::move(compute)) {}

  void run(const Call& call) override {
    for (std::size_t i = 0; i < call.size; ++i) {
      const std::uint64_t word = call.words.width == 0 ? draw(call.seed, i) >> 32 : call.words.get(i);
      call.y().set(i, compute_(call, i, static_cast<double>(word) * 0x1p-32));
    }
  }

 private:
  Compute compute_;
};

/// Audits a bfloat16 adder that rounds what `sum` gives, with the draw that it leaves.
Result audit_adder(const char* random, double (*sum)(double, double, double& u), const Options& options = {}) {
  const Format format = parse_format("bfloat16");
  const auto value = [](Code code) { return std::bit_cast<float>(static_cast<std::uint32_t>(code) << 16); };
  ShapedKernel kernel(
      {.from = format, .to = format, .randomness = Randomness::parse(random), .shape = {Op::add, {{"x2", format}}}},
      [=](const Call& call, std::size_t i, double u) -> Code {
        const double exact = sum(value(call.x().get(i)), value(call.operands[1].get(i)), u);
        if (!std::isfinite(exact) || exact == 0)
          return add_noise(std::bit_cast<std::uint32_t>(static_cast<float>(exact)), 0);
        const int gap = std::max(std::ilogb(exact), -126) - 7;
        const double gaps = std::ldexp(std::abs(exact), -gap);
        const double rounded = std::ldexp(std::floor(gaps) + (u < gaps - std::floor(gaps) ? 1 : 0), gap);
        return std::bit_cast<std::uint32_t>(static_cast<float>(std::copysign(rounded, exact))) >> 16;
      });
  return audit(kernel, options);
}

template <int binades>
double skips(double a, double b, double& /*u*/) {
  if (std::abs(a) < std::abs(b)) std::swap(a, b);
  return std::abs(b) < std::ldexp(std::abs(a), -binades) ? a : a + b;
}

TEST(Causes, AnAdderThatSkipsSmallAddendsIsNotSaidToRoundItsSum) {
  for (const Result& result : {audit_adder("bits:32", skips<20>), audit_adder("bits:32", skips<16>)}) {
    EXPECT_THAT(causes(result), ElementsAre("wrong-probability"));
    EXPECT_EQ(finding(result, "probability").accept, "");
  }
  // Draws show only that it does so from 17 binades on, and then that this is not all.
  const Result sampled = audit_adder("seed", skips<16>, quick());
  EXPECT_THAT(finding(sampled, "probability").message, HasSubstr("ignores an addend"));
  EXPECT_EQ(finding(sampled, "probability").accept, "");
}

TEST(Causes, TwoFaultsOfAnAdderAreTwoFindings) {
  const Result result = audit_adder("bits:32", [](double a, double b, double& u) {
    u = std::abs(a + b) < 0x1p-110 ? u * u : std::ilogb(a + b) == 40 ? 0.5 : u;
    return a + b;
  });
  const std::vector<Finding>& findings = result.check("probability").findings;
  EXPECT_THAT(findings, testing::Contains(testing::AllOf(testing::Field(&Finding::cause, "deterministic"),
                                                         testing::Field(&Finding::exponents, ElementsAre(40)))));
  EXPECT_THAT(findings, testing::Contains(testing::Field(&Finding::exponents, testing::Each(testing::Lt(-109)))));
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
