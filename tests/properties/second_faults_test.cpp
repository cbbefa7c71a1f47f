// A fault does not hide a second one, so that a deviation for the first cannot cover both.
#include "shaped_harness.hpp"

namespace sraudit::harness {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;

auto is_seen(const char* cause, const auto& exponents) {
  return AllOf(Field(&Finding::cause, cause), Field(&Finding::exponents, exponents));
}

TEST(SecondFault, OfASeededCastHasItsOwnFinding) {
  const Result result = audit_elements(
      "seed",
      [](const Element& in) {
        const int exponent = static_cast<int>(in.x >> 23 & 0xff) - 127;
        const std::uint64_t noise = draw(in.seed, in.index);
        return add_noise(in.x, exponent < 0 ? 0 : exponent == 3 && (in.x & 0xffff) != 0 ? (noise & 1) * 0xffff : noise);
      },
      {});
  EXPECT_THAT(result.check("probability").findings, Contains(is_seen("deterministic", Each(testing::Lt(0)))));
  EXPECT_THAT(result.check("probability").findings, Contains(is_seen("fifty-fifty", ElementsAre(3))));
}

TEST(SecondFault, OfAnAdderHasItsOwnFinding) {
  const Result result = audit_adder("bits:32", [](double a, double b, double& u) {
    u = std::ilogb(a + b) == 40 ? 0.5 : std::abs(a + b) > 1 ? u * u : u;
    return a + b;
  });
  EXPECT_THAT(result.check("probability").findings, Contains(is_seen("deterministic", ElementsAre(40))));
  EXPECT_THAT(result.check("probability").findings, Contains(is_seen("wrong-probability", Each(testing::Ge(0)))));
}

TEST(SecondFault, DoesNotFollowFromWrongResultsElsewhere) {
  const Result result = audit_adder("bits:32", [](double a, double b, double& u) -> double {
    if (a + b < 0 && std::ilogb(a + b) == 5) u = 0.5;
    return a + b > 0 ? NAN : a + b;
  });
  EXPECT_THAT(result.check("probability").findings, Contains(is_seen("deterministic", Contains(5))));
}

TEST(SecondFault, IsNotSeenWhereTheKernelIsRight) {
  const Result result = audit_adder("bits:32", [](double a, double b, double& u) {
    u = std::abs(a + b) < 1 ? 1 - u * u : u;
    return a + b;
  });
  EXPECT_THAT(result.check("probability").findings, Each(Field(&Finding::exponents, Each(testing::Lt(0)))));
  EXPECT_THAT(ids(result), ElementsAre("probability"));
}

}  // namespace
}  // namespace sraudit::harness
