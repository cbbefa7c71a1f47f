#include <sraudit/rapidcheck.hpp>

#include <gmock/gmock.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#include <rapidcheck/gtest.h>
#include <sraudit/adapters/open.hpp>

namespace sraudit {
namespace {

using testing::HasSubstr;

RC_GTEST_PROP(Generators, GiveWhatTheirNamesSay, ()) {
  const auto [from_name, to_name] = *rc::gen::element<std::pair<std::string, std::string>>(
      std::pair("binary32", "e4m3"), std::pair("binary64", "int8"), std::pair("tf32", "e2m1"),
      std::pair("binary16", "binary8p4ue"));
  const Format from = parse_format(from_name);
  const Format to = parse_format(to_name);
  const auto value = [&](const rc::Gen<Input>& inputs) { return from.value((*inputs).code).value(); };
  RC_ASSERT(to.code_of(value(gen::representable(from_name, to_name))).has_value());
  const Neighbors around = neighbors(to, value(gen::in_gap(from_name, to_name))).value();
  RC_ASSERT(around.a < around.b);
  RC_ASSERT(!neighbors(to, value(gen::overflowing(from_name, to_name))));
  RC_ASSERT(from.describe((*gen::nan(from_name)).code) == "nan");
  const std::uint64_t significand = from.dyadic(from.decode((*gen::binade_edge(from_name)).code).rank).significand;
  RC_ASSERT(std::has_single_bit(significand) || std::has_single_bit(significand - 1) ||
            std::has_single_bit(significand + 1));
  RC_ASSERT(*gen::word(5) < 32U);
}

TEST(Generators, RefuseWhenThereIsNoSuchInput) {
  EXPECT_THROW(gen::nan("int8"), InputError);
  EXPECT_THROW(gen::in_gap("e4m3", "binary32"), InputError);
}

/// The message of the shrunk counterexample, and nothing if the property held.
std::string refutation(void (*property)(Kernel&, const Contract&), const std::string& name,
                       const Contract& contract = {}) {
  const auto kernel = open_kernel({"builtin:" + name, parse_format("binary32"), parse_format("e5m2")});
  rc::detail::TestParams parameters;
  parameters.maxSuccess = 2000;
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkTestable([&] { property(*kernel, contract); }, rc::detail::TestMetadata{}, parameters, silent);
  return result.is<rc::detail::SuccessResult>() ? "" : result.get<rc::detail::FailureResult>().description;
}

TEST(Properties, HoldForARightKernel) {
  for (const auto holds : {property::gives_neighbors, property::keeps_exact_values, property::overflows_as_allowed,
                           property::keeps_specials}) {
    EXPECT_EQ(refutation(holds, "ideal"), "");
  }
  EXPECT_EQ(refutation(property::gives_neighbors, "flush-after", {.flush = Flush::after}), "");
  EXPECT_EQ(refutation(property::follows_rule, "fast:4:signed",
                       {.expect = parse_finite_rule("fast:4:signed"), .layout = "low"}),
            "");
}

TEST(Properties, EachHasItsOwnContract) {
  const Special largest{Special::Kind::largest};
  for (const Contract& contract : {Contract{.nan_gives = largest}, Contract{.infinity_gives = largest}}) {
    EXPECT_EQ(refutation(property::keeps_specials, "ideal"), "");
    EXPECT_THAT(refutation(property::keeps_specials, "ideal", contract), HasSubstr("should give 57344"));
  }
  EXPECT_EQ(refutation(property::overflows_as_allowed, "ideal", {.overflow = Overflow::inf}), "");
  EXPECT_THAT(
      refutation(property::overflows_as_allowed, "ideal", {.overflow = Overflow::inf, .top_gap = TopGap::overflows}),
      HasSubstr("gives 57344"));
  EXPECT_THAT(refutation(property::keeps_exact_values, "equality"), HasSubstr("gives 1.25"));
}

TEST(Properties, HeedEveryPartOfAContractOrRefuseIt) {
  EXPECT_NE(refutation(property::gives_neighbors, "flush-after"), "");
  EXPECT_EQ(refutation(property::gives_neighbors, "flush-after", {.skips_subnormal = true}), "");
  EXPECT_EQ(refutation(property::follows_rule, "amd-rdna4", {.vendor = "amd-rdna4"}), "");
  EXPECT_THAT(refutation(property::follows_rule, "ideal", {.vendor = "amd-rdna4"}), HasSubstr("should give"));
  EXPECT_THAT(refutation(property::gives_neighbors, "ideal", {.tolerance = Rational(1, 4)}), HasSubstr("no tolerance"));
}

TEST(Properties, FailWithAShrunkWitness) {
  EXPECT_THAT(refutation(property::keeps_exact_values, "equality"),
              HasSubstr("x = 1 (0x3f800000) gives 1.25 (0x3d), and should give 1 (0x3c)"));
  EXPECT_THAT(refutation(property::gives_neighbors, "oversized-shift"), HasSubstr("should give 0 (0x00) or"));
  EXPECT_THAT(refutation(property::keeps_specials, "nan-lost"), HasSubstr("x = nan"));
  EXPECT_THAT(refutation(property::overflows_as_allowed, "ideal", {.overflow = Overflow::saturate}),
              HasSubstr("gives inf"));
  EXPECT_THAT(refutation(property::follows_rule, "fast:4", {.expect = parse_finite_rule("fastest:4"), .layout = "low"}),
              HasSubstr("should give"));
}

}  // namespace
}  // namespace sraudit
