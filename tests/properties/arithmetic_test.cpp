#include <cmath>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/oracle/input_error.hpp>

#include "harness.hpp"

namespace sraudit {
namespace {

using harness::finding;
using harness::ids;
using harness::quick;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Shape shape_of(Op op, const char* format) {
  Shape shape{op};
  for (std::size_t i = 1; i < arity(op); ++i)
    shape.operands.push_back({std::string(operand_names.at(i)), parse_format(format)});
  return shape;
}

Result audit_op(const std::string& name, Op op, const char* from, const char* to, const char* random,
                const Options& options = quick()) {
  return audit(*open_builtin({.name = "builtin:" + name,
                              .from = parse_format(from),
                              .to = parse_format(to),
                              .randomness = Randomness::parse(random),
                              .shape = shape_of(op, from)}),
               options);
}

/// The contract that a finding's `--intermediate` flag declares.
Options accepting(const Finding& found) {
  std::string text = found.accept.substr(found.accept.find(' ') + 1);
  Options options = quick();
  options.contract.intermediate_how = FirstRounding::take_words(text);
  options.contract.intermediate = parse_format(text);
  return options;
}

float widen(Code code) { return std::bit_cast<float>(static_cast<std::uint32_t>(code) << 16); }
float to_bfloat16(float value) {
  const auto code = std::bit_cast<std::uint32_t>(value);
  return widen(harness::add_noise(code, 0x7fff + (code >> 16 & 1)));
}

/// Computes in binary32, with the processor's arithmetic, from a binary32 x and bfloat16 others.
class FloatKernel final : public Kernel {
 public:
  FloatKernel(Op op, std::function<float(float, float, float)> compute)
      : Kernel("test", {parse_format("binary32"),
                        parse_format("bfloat16"),
                        Randomness::parse("bits:16"),
                        Output::code,
                        {},
                        shape_of(op, "bfloat16")}),
        compute_(std::move(compute)) {}

  void run(const Call& call) override {
    for (std::size_t i = 0; i < call.size; ++i) {
      const auto further = [&](std::size_t k) {
        return call.operands.at(k).width == 0 ? 0 : widen(call.operands.at(k).get(i));
      };
      const float result = compute_(call.x().as<float>()[i], further(1), further(2));
      call.y().set(i, harness::add_noise(std::bit_cast<std::uint32_t>(result), call.words.get(i)));
    }
  }

 private:
  std::function<float(float, float, float)> compute_;
};

Result audit_floats(Op op, std::function<float(float, float, float)> compute, const Options& options = quick()) {
  FloatKernel kernel(op, std::move(compute));
  return audit(kernel, options);
}

const Fact& fact(const Result& result, std::string_view id) {
  return result.facts.at(std::ranges::find(result.facts, id, &Fact::id) - result.facts.begin());
}

double estimate(const Result& result, std::string_view id) { return std::get<double>(*fact(result, id).value); }

TEST(Arithmetic, TheProcessorsOperationsPassWithSixteenBits) {
  EXPECT_EQ(audit_floats(Op::add, [](float x, float y, float) { return x + y; }).verdict, Verdict::pass);
  EXPECT_EQ(audit_floats(Op::sub, [](float x, float y, float) { return x - y; }).verdict, Verdict::pass);
  EXPECT_EQ(audit_floats(Op::mul, [](float x, float y, float) { return x * y; }).verdict, Verdict::pass);
  EXPECT_EQ(audit_floats(Op::div, [](float x, float y, float) { return x / y; }).verdict, Verdict::pass);
  EXPECT_EQ(audit_floats(Op::sqrt, [](float x, float, float) { return std::sqrt(x); }).verdict, Verdict::pass);
  for (const Op op : {Op::fma, Op::axpy})
    EXPECT_EQ(audit_floats(op, [](float x, float y, float z) { return std::fma(x, y, z); }).verdict, Verdict::pass);
}

TEST(Arithmetic, RightKernelsPassInEveryStyle) {
  EXPECT_EQ(audit_op("signed-value", Op::sub, "binary32", "int8", "bits:24").verdict, Verdict::pass);
  EXPECT_EQ(audit_op("salted-bits", Op::add, "binary16", "binary16", "bits:32").verdict, Verdict::pass);
  EXPECT_EQ(audit_op("hashes-input", Op::fma, "bfloat16", "e4m3", "seed").verdict, Verdict::pass);
  EXPECT_EQ(audit_op("ideal", Op::div, "binary64", "binary32", "hidden").verdict, Verdict::pass);
}

TEST(Arithmetic, AShiftThatIsWrongAtOneCountIsCaught) {
  for (const int distance : {-192, -64, 127, 200}) {
    const Result result = audit_floats(Op::add, [&](float x, float y, float) {
      const bool is_hit =
          std::isnormal(x) && std::isnormal(y) && (x < 0) != (y < 0) && std::ilogb(x) - std::ilogb(y) == distance;
      return is_hit ? 0 : x + y;
    });
    EXPECT_THAT(finding(result, "neighbors").extent, HasSubstr("differences " + std::to_string(std::abs(distance))));
  }
}

TEST(Arithmetic, AFaultInOneBinadeOfTheResultIsCaught) {
  for (const int binade : {-101, -37, 59, 113}) {
    const Result result =
        audit_floats(Op::mul, [&](float x, float y, float) { return std::ilogb(x * y) == binade ? 0 : x * y; });
    EXPECT_THAT(finding(result, "neighbors").exponents, Contains(binade));
  }
}

TEST(Arithmetic, AnotherFormulaIsNamed) {
  const auto cause = [](const Result& result) { return finding(result, "neighbors").message; };
  EXPECT_EQ(cause(audit_floats(Op::sub, [](float x, float y, float) { return x + y; })),
            "the kernel computes x + x2 and not x - x2");
  EXPECT_EQ(cause(audit_floats(Op::axpy, [](float x, float y, float z) { return std::fma(-y, z, x); })),
            "the kernel computes x - x2 * x3 and not x * x2 + x3");
  EXPECT_THAT(cause(audit_floats(Op::sub, [](float x, float, float) { return x; })),
              testing::Not(HasSubstr("computes")));
}

TEST(Arithmetic, AProductThatIsRoundedAtRandomFirstIsNamed) {
  const Result result = audit_floats(Op::axpy, [](float x, float y, float z) {
    const auto product = std::bit_cast<std::uint32_t>(x * y);
    return widen(harness::add_noise(product, product * 0x9e3779b1U >> 16)) + z;
  });
  EXPECT_THAT(finding(result, "neighbors").message, HasSubstr("the product x * x2 to bfloat16, now up and now down"));
}

TEST(Arithmetic, NoiseThatCarriesOutOfANanIsCaught) {
  const Result result = audit_op("nan-lost", Op::add, "bfloat16", "bfloat16", "bits:32");
  EXPECT_THAT(std::ranges::find(result.checks, "specials", &Check::id)->findings,
              Contains(testing::Field(&Finding::message, "the kernel loses NaN")));
}

TEST(Arithmetic, ASmallSpaceIsProvedWhole) {
  const Result result = audit_op("fastest:2", Op::mul, "e2m1", "e2m1", "bits:2");
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.coverage, "complete: all 256 sets of operands, with every word");
}

TEST(Arithmetic, AStickyBitIsNamedAndCanBeDeclared) {
  for (const char* random : {"bits:16", "seed"}) {
    const Result result = audit_op("sticky-adder", Op::add, "binary16", "binary16", random);
    const Finding& found = finding(result, "probability");
    EXPECT_THAT(found.message, HasSubstr("first rounds the aligned addend to 14 bits, the last one a sticky bit"));
    EXPECT_THAT(found.observed, HasSubstr("a bias of"));
    EXPECT_EQ(found.witness->operands.size(), 1U);
    EXPECT_EQ(audit_op("sticky-adder", Op::add, "binary16", "binary16", random, accepting(found)).verdict,
              Verdict::pass);
    EXPECT_EQ(audit_op("ideal", Op::add, "binary16", "binary16", random, accepting(found)).verdict, Verdict::fail);
  }
}

TEST(Arithmetic, ADecayThatIsRoundedFirstIsNamedOnceAndCanBeDeclared) {
  const auto update = [](float decay, float weight, float step) { return to_bfloat16(decay * weight) + step; };
  const Result result = audit_floats(Op::axpy, update);
  const Finding& found = finding(result, "probability");
  EXPECT_THAT(found.message, HasSubstr("first rounds the product x * x2 to bfloat16 (8 bits), to nearest"));
  EXPECT_EQ(found.accept, "--intermediate bfloat16");
  EXPECT_EQ(result.check("neighbors").summary, "follows from probability");
  EXPECT_EQ(audit_floats(Op::axpy, update, accepting(found)).verdict, Verdict::pass);
}

TEST(Arithmetic, ACastCanDeclareItsNarrowerStep) {
  const Options options = quick({.intermediate = parse_format("float:e=8,m=10")});
  EXPECT_EQ(harness::audit_builtin("input-rounded", "binary32", "e4m3", nullptr, options).verdict, Verdict::pass);
  EXPECT_EQ(harness::audit_builtin("ideal", "binary32", "e4m3", nullptr, options).verdict, Verdict::fail);
}

TEST(Arithmetic, AFewBitRuleIsIdentifiedAndHeldToItsLayout) {
  const Result result = audit_op("fastest:3", Op::mul, "bfloat16", "bfloat16", "bits:8");
  EXPECT_EQ(result.identified, (Identified{"fastest", 3}));
  EXPECT_EQ(result.bias.mean, Quantity("-31/512"));
  const auto declared = [](const char* layout) {
    return audit_op("fastest:3", Op::add, "bfloat16", "bfloat16", "bits:8",
                    quick({.expect = FiniteRule{Rule::fastest, 3}, .layout = layout}));
  };
  EXPECT_EQ(declared("low").verdict, Verdict::pass);
  EXPECT_THAT(finding(declared("high"), "probability").message, HasSubstr("does not follow fastest:3 on bits[7:5]"));
}

TEST(Arithmetic, EachKindOfFaultFailsItsCheck) {
  const std::vector<std::array<const char*, 3>> faults{{"far-addend-dropped", "hidden", "probability"},
                                                       {"alignment-wraps", "bits:16", "neighbors"},
                                                       {"invalid-to-zero", "bits:16", "specials"},
                                                       {"carry-lost", "seed", "neighbors"},
                                                       {"overflow-wraps", "bits:16", "overflow"},
                                                       {"negatives-truncate", "bits:16", "symmetry"},
                                                       {"tail-nearest", "bits:16", "batch"},
                                                       {"draw-per-vector", "seed", "lanes"},
                                                       {"nearest-even", "hidden", "probability"},
                                                       {"value-keyed", "hidden", "streams"}};
  for (const auto& [name, random, check] : faults)
    EXPECT_THAT(ids(audit_op(name, Op::add, "bfloat16", "bfloat16", random)), Contains(check)) << name;
}

TEST(Arithmetic, TheLowestGapOfAnIntegerFormatHasAWitness) {
  Options options = quick();
  options.at = std::bit_cast<std::uint32_t>(-127.0F);
  options.at_operands = {std::bit_cast<std::uint32_t>(-0.25F)};
  EXPECT_THAT(finding(audit_op("toward-zero", Op::add, "binary32", "int8", "bits:16", options), "probability").expected,
              HasSubstr("should give -128 (0x80) with probability 1/4"));
}

TEST(Arithmetic, AFlushFailsUntilItIsDeclared) {
  for (const char* name : {"flush-operands", "flush-after"}) {
    const Result result = audit_op(name, Op::mul, "binary16", "binary16", "bits:24");
    EXPECT_EQ(finding(result, "neighbors").accept, "--flush-to-zero") << name;
    EXPECT_THAT(ids(audit_op(name, Op::mul, "binary16", "binary16", "bits:24", quick({.flush = Flush::detect}))),
                IsEmpty());
  }
}

TEST(Arithmetic, RegionsAreThoseOfTheResultsThatWereRun) {
  const auto regions = [](const Result& result, const char* id, Verdict verdict) {
    std::vector<std::string> names;
    for (const RegionVerdict& one : result.check(id).regions) {
      if (one.verdict == verdict) names.push_back(one.region);
    }
    return names;
  };
  // A cast between equal formats has nothing to round. A sum has in the normal range alone, and a product everywhere.
  EXPECT_THAT(regions(audit_op("ideal", Op::add, "binary16", "binary16", "bits:32"), "probability", Verdict::pass),
              ElementsAre("normal"));
  const Result product = audit_op("ideal", Op::mul, "binary16", "binary16", "bits:32");
  EXPECT_THAT(regions(product, "probability", Verdict::pass), ElementsAre("normal", "subnormal", "next to zero"));
  // No root of a binary32 value is subnormal in bfloat16, although such inputs of a cast are.
  EXPECT_THAT(regions(audit_op("ideal", Op::sqrt, "binary32", "bfloat16", "bits:32"), "neighbors", Verdict::pass),
              ElementsAre("normal"));
  const Result flushed = audit_op("flush-after", Op::mul, "binary16", "binary16", "bits:32");
  EXPECT_THAT(regions(flushed, "neighbors", Verdict::fail), ElementsAre("subnormal"));
  EXPECT_THAT(regions(flushed, "neighbors", Verdict::pass), Contains("normal"));
}

TEST(Arithmetic, AFailureToRunNamesEveryOperand) {
  Options options = quick();
  options.command = "audit";
  const Result result = audit_floats(
      Op::div,
      [](float x, float y, float) {
        if (x == 0 && y == 0) throw KernelError("divides zero by zero");
        return x / y;
      },
      options);
  EXPECT_THAT(finding(result, "execution").observed, HasSubstr("0 (0x"));
  EXPECT_THAT(finding(result, "execution").replay, testing::ContainsRegex("--at 0x.0000000 --at2 0x.000 --word"));
}

TEST(Arithmetic, StepsThatAnOperationLacksAreRefused) {
  const Options options = quick({.intermediate = parse_format("binary32"), .intermediate_how = "product"});
  EXPECT_THROW(audit_op("ideal", Op::add, "binary16", "binary16", "seed", options), InputError);
}

TEST(Accumulation, ErrorGrowsAsTheRootOfTheLengthUntilBitsRunOut) {
  const Result ideal = audit_op("ideal", Op::add, "binary16", "binary16", "bits:32");
  EXPECT_NEAR(estimate(ideal, "error-growth"), 0.5, 0.15);
  EXPECT_NEAR(estimate(ideal, "mean-square"), 3.0 / 16, 0.02);
  EXPECT_THAT(fact(ideal, "stagnation").text, HasSubstr("rounding to nearest moves in 0 of them"));
  EXPECT_EQ(ideal.figures.at(0).series.size(), 4U);

  const Result few = audit_op("fastest:3", Op::add, "binary16", "binary16", "bits:3");
  EXPECT_NEAR(estimate(few, "error-growth"), 1, 0.05);
  EXPECT_NEAR(estimate(few, "drift"), -1.0 / 16, 0.005);
  EXPECT_EQ(few.check("accumulation").summary, "follows from probability");
  EXPECT_EQ(estimate(audit_op("nearest-even", Op::add, "binary16", "binary16", "bits:3"), "stagnation"), 1);
}

TEST(Accumulation, ADrawThatIsReusedIsNamed) {
  const Result result = audit_op("one-draw-sum", Op::axpy, "bfloat16", "bfloat16", "hidden");
  EXPECT_THAT(finding(result, "accumulation").message, HasSubstr("reuses one draw at every step"));
}

TEST(Accumulation, LanesThatShareADrawAreNotBlamedOnHistory) {
  EXPECT_THAT(ids(audit_op("draw-per-call", Op::add, "binary16", "binary16", "seed")), ElementsAre("lanes"));
}

TEST(Accumulation, OneSumCannotPassForAllWhenLanesShareDraws) {
  const Result result = audit_op("draw-per-call", Op::add, "binary16", "binary16", "seed");
  EXPECT_EQ(result.check("accumulation").verdict, Verdict::inconclusive);
  EXPECT_THAT(fact(result, "drift").text, HasSubstr("no standard error"));
}

TEST(Accumulation, ACastIsSummedOnlyWhenAsked) {
  Options options = quick();
  EXPECT_EQ(harness::audit_builtin("ideal", "binary32", "e4m3", "seed", options).check("accumulation").verdict,
            Verdict::not_applicable);
  options.sum_length = 1000;
  const Result result = harness::audit_builtin("ideal", "binary32", "e4m3", "seed", options);
  EXPECT_EQ(result.check("accumulation").verdict, Verdict::pass);
  EXPECT_EQ(fact(result, "advised-bits").value, Quantity("5"));
  EXPECT_THAT(ids(harness::audit_builtin("calls-repeat", "binary32", "e4m3", "seed", options)),
              Contains("accumulation"));
}

}  // namespace
}  // namespace sraudit
