// What can be declared, and that it is then judged.
#include <sraudit/oracle/input_error.hpp>

#include "harness.hpp"

namespace sraudit::harness {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Contract expecting(const char* rule, const char* layout = "") {
  return {.expect = parse_finite_rule(rule), .layout = layout};
}

TEST(Contract, EachRulePassesAsItselfAndFailsAsAnyOther) {
  const std::array rules{"fastest:4", "fast:4", "even:4", "odd:4", "fastest:5", "fastest:4:signed"};
  for (const auto& [from, random] :
       {std::pair("bfloat16", "bits:5"), std::pair("binary32", "bits:32"), std::pair("binary32", "hidden")}) {
    for (const char* kernel : rules) {
      for (const char* declared : {rules[0], rules[2], rules[5]}) {
        const Result result = audit_builtin(kernel, from, "e2m1", random, quick(expecting(declared)));
        EXPECT_EQ(result.verdict, kernel == declared ? Verdict::pass : Verdict::fail)
            << kernel << " as " << declared << " with " << random;
      }
    }
  }
}

TEST(Contract, BiasStaysRelativeToIdealRounding) {
  const Result result = audit_builtin("fastest:3", "bfloat16", "e5m2", nullptr, quick(expecting("fastest:3")));
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.bias.mean, Quantity("-3/64"));
}

TEST(Contract, ALayoutIsComparedBitForBit) {
  for (const auto& [from, random] : {std::pair("bfloat16", "bits:6"), std::pair("binary32", "bits:32")}) {
    const auto with = [&](const char* rule, const char* layout) {
      return audit_builtin(rule, from, "e5m2", random, quick(expecting(rule, layout)));
    };
    EXPECT_EQ(with("fast:4", "low").verdict, Verdict::pass);
    EXPECT_EQ(with("fastest:4:signed", "3:0").verdict, Verdict::pass);
    for (const char* wrong : {"high", "low-reversed", "low-inverted", "4:1"}) {
      const Result result = with("fast:4", wrong);
      ASSERT_THAT(ids(result), ElementsAre("probability")) << wrong;
      EXPECT_THAT(finding(result, "probability").message, HasSubstr("it uses bits[3:0]"));
    }
  }
}

TEST(Contract, TolerancesAreStrictAndSeparate) {
  const auto failed = [](const char* rule, Rational tolerance, Rational mean_tolerance) {
    return ids(audit_builtin(rule, "binary32", "e4m3", "bits:32",
                             quick({.tolerance = tolerance, .mean_tolerance = mean_tolerance})));
  };
  EXPECT_THAT(failed("even:7", Rational(1, 256), 0), ElementsAre("probability"));
  EXPECT_THAT(failed("even:7", Rational(1, 255), 0), ElementsAre());
  EXPECT_THAT(failed("fastest:7", Rational(1, 128), Rational(1, 512)), ElementsAre("mean-bias"));
}

TEST(Contract, AFlushFailsUntilItIsDeclared) {
  for (const char* random : {"bits:32", "seed"}) {
    for (const auto& [name, own, other] : {std::tuple("flush-before", Flush::before, Flush::after),
                                           std::tuple("flush-after", Flush::after, Flush::before)}) {
      const auto with = [&](Flush flush) {
        return audit_builtin(name, "binary32", "e4m3", random, quick({.flush = flush}));
      };
      const Result undeclared = with(Flush::none);
      EXPECT_EQ(finding(undeclared, "neighbors").accept, "--flush-to-zero");
      EXPECT_THAT(undeclared.check("probability").findings, testing::IsEmpty());
      EXPECT_EQ(with(Flush::detect).verdict, Verdict::pass) << name;
      EXPECT_EQ(with(own).verdict, Verdict::pass) << name;
      EXPECT_EQ(with(other).verdict, Verdict::fail) << name;
    }
    EXPECT_THAT(ids(audit_builtin("ideal", "binary32", "e4m3", random, quick({.flush = Flush::detect}))),
                Contains("neighbors"));
  }
}

TEST(Contract, AFlushWithUnboundedExponentsIsItsOwnOperation) {
  // binary32 to binary16: 13 bits are dropped in every binade, and what is left below 2^-14 becomes zero.
  ElementKernel kernel(
      "bits:13",
      [](const Element& in) -> Code {
        const std::uint32_t sign = in.x >> 16 & 0x8000;
        const std::uint64_t rounded = ((in.x & 0x7fffffff) + in.word) >> 13;
        if ((in.x & 0x7fffffff) > 0x7f800000) return 0x7e00;
        return sign | (rounded < 113 << 10 ? 0 : std::min<std::uint64_t>(rounded - (112 << 10), 0x7c00));
      },
      "binary16");
  EXPECT_EQ(audit(kernel, quick({.flush = Flush::detect})).verdict, Verdict::pass);
  EXPECT_EQ(audit(kernel, quick({.flush = Flush::after})).verdict, Verdict::fail);
}

TEST(Contract, OverflowIsReportedAndJudgedOnlyWhenDeclared) {
  const auto with = [](std::optional<Overflow> policy) {
    return audit_builtin("ideal", "bfloat16", "e5m2", nullptr, quick({.overflow = policy}));
  };
  EXPECT_THAT(with(std::nullopt).check("overflow").summary, HasSubstr("to infinity"));
  EXPECT_EQ(with(Overflow::inf).verdict, Verdict::pass);
  EXPECT_THAT(ids(with(Overflow::saturate)), ElementsAre("overflow"));
}

TEST(Contract, TheSignOfZeroIsJudgedOnlyWhenDeclared) {
  const auto with = [](std::optional<ZeroSign> sign) {
    const auto unsigned_zero = [](const Element& in) {
      return add_noise(in.x, in.word) == 0x8000 ? 0 : add_noise(in.x, in.word);
    };
    return audit_elements("bits:16", unsigned_zero, quick({.zero_sign = sign})).verdict;
  };
  EXPECT_EQ(with(std::nullopt), Verdict::pass);
  EXPECT_EQ(with(ZeroSign::positive), Verdict::pass);
  EXPECT_EQ(with(ZeroSign::keep), Verdict::fail);
}

TEST(Contract, InputsBelowAnUnsignedRangeAreJudgedOnlyWhenDeclared) {
  const auto with = [](std::optional<BelowRange> policy) {
    return audit_builtin("ideal", "binary16", "binary8p4ue", nullptr, quick({.below_range = policy})).verdict;
  };
  EXPECT_EQ(with(std::nullopt), Verdict::pass);
  EXPECT_EQ(with(BelowRange::saturate), Verdict::pass);
  EXPECT_EQ(with(BelowRange::nan), Verdict::fail);
}

TEST(Contract, ContradictionsAreRefused) {
  for (const Contract& contract :
       {Contract{.layout = "low"}, expecting("fast:4", "7:0"), expecting("fast:4", "middle"), Contract{.tolerance = -1},
        Contract{.overflow = Overflow::inf}, Contract{.below_range = BelowRange::nan}}) {
    EXPECT_THROW(audit_builtin("ideal", "binary32", "e4m3", nullptr, quick(contract)), InputError);
  }
}

}  // namespace
}  // namespace sraudit::harness
