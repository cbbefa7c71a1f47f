// What can be declared, and that it is then judged.
#include <cmath>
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

TEST(Contract, ADeclaredResultBelowAnUnsignedRangeExcludesTheOther) {
  const auto with = [](std::optional<BelowRange> policy) {
    return audit_builtin("ideal", "binary16", "binary8p4ue", nullptr, quick({.below_range = policy})).verdict;
  };
  EXPECT_EQ(with(std::nullopt), Verdict::pass);
  EXPECT_EQ(with(BelowRange::saturate), Verdict::pass);
  EXPECT_EQ(with(BelowRange::nan), Verdict::fail);
}

/// A cast to uint8 that is right but for negative inputs. `negative` gets the input and what it rounds to.
Result audit_uint8(double (*negative)(double x, double rounded), std::optional<BelowRange> declared = {}) {
  const auto round = [=](const Element& in) -> Code {
    const double x = std::bit_cast<float>(in.x);
    if (std::isnan(x)) return 0;
    const double down = std::trunc(std::clamp(x, -0x1p40, 255.0));
    const double fraction = std::abs(x) < 0x1p40 && x < 255 ? std::abs(x - down) : 0;
    const double rounded = down + (std::ldexp(in.word, -32) < fraction ? std::copysign(1, x) : 0);
    return static_cast<std::int64_t>(x < 0 ? negative(x, rounded) : rounded) & 0xff;
  };
  return audit_elements("bits:32", round, quick({.below_range = declared}), "uint8");
}

TEST(Contract, AConventionBelowTheRangePassesOnlyUnderItsOwnDeclaration) {
  using Negative = double (*)(double, double);
  const Negative clamps = [](double, double) { return 0.0; };
  const Negative drops_sign = [](double, double rounded) { return std::min(-rounded, 255.0); };
  const Negative wraps = [](double, double rounded) { return rounded; };
  EXPECT_EQ(audit_uint8(clamps).verdict, Verdict::pass);
  for (const auto& [negative, own, other, flag] :
       {std::tuple(drops_sign, BelowRange::magnitude, BelowRange::wrap, "--below-range magnitude"),
        std::tuple(wraps, BelowRange::wrap, BelowRange::magnitude, "--below-range wrap")}) {
    const Result undeclared = audit_uint8(negative);
    ASSERT_THAT(ids(undeclared), ElementsAre("overflow"));
    EXPECT_EQ(finding(undeclared, "overflow").accept, flag);
    EXPECT_EQ(audit_uint8(negative, own).verdict, Verdict::pass) << flag;
    EXPECT_EQ(audit_uint8(negative, other).verdict, Verdict::fail) << flag;
    EXPECT_EQ(audit_uint8(clamps, own).verdict, Verdict::fail) << flag;
  }
}

TEST(Contract, AConventionThatWouldFailIsNotOffered) {
  const Result result = audit_uint8([](double x, double) { return std::min(-std::trunc(x), 255.0); });
  EXPECT_THAT(finding(result, "overflow").message, HasSubstr("drops the sign"));
  EXPECT_EQ(finding(result, "overflow").accept, "");
}

TEST(Contract, OneInputIsRunWithItsNegativeBelowAnUnsignedRange) {
  const Result result = audit_elements(
      "bits:32", [](const Element& in) { return in.x >> 31 != 0 ? 0xff : 1 + (in.word >> 31); },
      {.effort = Effort::quick, .at = 0x3fc00000}, "uint8");
  EXPECT_THAT(ids(result), ElementsAre("overflow"));
}

TEST(Contract, EveryInputBelowTheRangeIsJudged) {
  EXPECT_THAT(ids(audit_uint8([](double x, double rounded) { return x > -1 ? rounded : 0; })), ElementsAre("overflow"));
  EXPECT_THAT(ids(audit_uint8([](double x, double) { return std::isinf(x) ? 255.0 : 0; })), ElementsAre("overflow"));
}

/// Audits the ideal kernel, with one input's result replaced.
Result audit_with_result(const char* to, std::uint32_t x, Code y) {
  const auto ideal = builtin("ideal", "binary32", to);
  const auto round = [&](const Element& in) {
    ideal->run(in.call.slice(in.index, 1));
    return in.x == x ? y : in.call.y().get(in.index);
  };
  ElementKernel kernel("bits:32", round, to);
  return audit(kernel, {.effort = Effort::quick, .budget = 1 << 20, .at = x});
}

TEST(Contract, AnInputWithoutNeighborsStillHasWrongResults) {
  struct Case {
    const char* to;
    std::uint32_t x;
    Code right;
    Code wrong;
  };
  for (const auto& [to, x, right, wrong] :
       {Case{"e8m0", 0, 0xff, 0x7f}, Case{"e8m0", 1, 0, 0xfe}, Case{"binary8p4ue", 0xff800000, 0xff, 0xfe},
        Case{"binary8p4ue", 0x80000000, 0, 0xff}, Case{"e2m1", 0x7fc00000, 7, 0x7f}}) {
    EXPECT_THAT(ids(audit_with_result(to, x, right)), ElementsAre()) << to << " " << x;
    EXPECT_EQ(audit_with_result(to, x, wrong).verdict, Verdict::fail) << to << " " << x;
  }
}

TEST(Contract, AFlushBelowHalfTheSmallestValueCanBeDeclared) {
  for (const char* to : {"e4m3", "int8"}) {
    EXPECT_EQ(audit_builtin("early-exit", "binary32", to, nullptr, quick({.flush = Flush::half})).verdict,
              Verdict::pass);
    EXPECT_EQ(audit_builtin("ideal", "binary32", to, nullptr, quick({.flush = Flush::half})).verdict, Verdict::fail);
  }
}

void validate_cast(const char* from, const char* to, const Contract& contract) {
  validate({contract}, {parse_format(from), parse_format(to), Randomness::parse("bits:16")});
}

TEST(Contract, ADeclarationWithNoEffectIsRefused) {
  const auto refusal = [](const char* from, const char* to, const Contract& contract, const char* flag) {
    EXPECT_THAT([&] { validate_cast(from, to, contract); }, testing::ThrowsMessage<InputError>(HasSubstr(flag)));
  };
  refusal("binary32", "e4m3", {.shares_bits = true}, "--shared-bits");
  refusal("int16", "e4m3", {.nan_gives = Special{}}, "--nan-gives");
  refusal("e4m3", "e2m1", {.infinity_gives = Special{Special::Kind::largest}}, "--inf-gives");
  refusal("binary16", "bfloat16", {.skips_subnormal = true}, "--unjudged");
  refusal("binary16", "bfloat16", {.skips_overflow = true}, "--unjudged");
  refusal("binary32", "int8", {.flush = Flush::detect}, "--flush-to-zero");
  refusal("binary32", "int8", {.flush = Flush::after}, "--flush-to-zero");
  refusal("int16", "e4m3", {.flush = Flush::inputs}, "--flush-to-zero");
  refusal("binary32", "e4m3", {.reserved_bits = 0x10000}, "--reserved-bits");
  refusal("binary32", "e4m3", {.expect = {{Rule::fastest, 8}}, .layout = "low", .reserved_bits = 1}, "--reserved-bits");
  refusal("binary32", "e8m0", {.below_range = BelowRange::wrap}, "--below-range");
}

TEST(Contract, ADeclarationWithNoEffectOnAnOperationIsRefused) {
  const auto adding = [](const char* to, const Contract& contract) {
    const Format from = parse_format("bfloat16");
    validate({contract}, {.from = from, .to = parse_format(to), .shape = {.op = Op::add, .operands = {{"x2", from}}}});
  };
  EXPECT_THROW(adding("int8", {.flush = Flush::before}), NoEffect);
  EXPECT_THROW(adding("e4m3", {.intermediate = parse_format("binary32"), .intermediate_how = "operands"}), NoEffect);
  EXPECT_THROW(adding("binary32", {.intermediate = parse_format("binary32")}), NoEffect);
  EXPECT_NO_THROW(adding("e4m3", {.intermediate = parse_format("binary16"), .intermediate_how = "operands"}));
}

TEST(Contract, WhatIsMerelyTrueOfAFamilyOfFormatsIsAccepted) {
  EXPECT_NO_THROW(validate_cast("binary16", "bfloat16", {.overflow = Overflow::inf, .flush = Flush::detect}));
  EXPECT_NO_THROW(validate_cast("binary32", "int8", {.zero_sign = ZeroSign::positive, .reserved_bits = ~0xffULL}));
  EXPECT_NO_THROW(validate_cast("binary16", "fixed:bits=16,frac=14", {.flush = Flush::detect}));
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
