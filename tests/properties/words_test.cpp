// Kernels that take their random bits as an argument.
#include <sraudit/adapters/mix.hpp>
#include <sraudit/oracle/input_error.hpp>

#include "harness.hpp"

namespace sraudit::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Words, ThreeBitRulesAreEnumeratedAndTheirBiasSplitByCause) {
  const std::vector<std::array<std::string, 4>> expected{{"fastest", "-3/64", "-1/16", "1/64"},
                                                         {"fast", "1/64", "0", "1/64"},
                                                         {"even", "0", "0", "0"},
                                                         {"odd", "0", "0", "0"}};
  for (const auto& [rule, mean, from_bits, from_inputs] : expected) {
    const Result result = audit_builtin(rule + ":3", "bfloat16", "e5m2");
    EXPECT_EQ(result.check("probability").evidence, Evidence::complete);
    EXPECT_EQ(result.check("probability").verdict, Verdict::fail);
    EXPECT_EQ(result.check("mean-bias").verdict, mean == "0" ? Verdict::pass : Verdict::fail);
    EXPECT_EQ(result.identified, (Identified{rule, 3}));
    EXPECT_EQ(result.bias.mean, Quantity(mean));
    EXPECT_EQ(result.bias.limited_random_bits, from_bits);
    EXPECT_EQ(result.bias.limited_precision_inputs, from_inputs);
  }
}

TEST(Words, SixteenBitsPassAndFifteenFail) {
  for (const std::string rule : {"fastest", "fast", "even", "odd", "ceiling"}) {
    const Result sixteen = audit_builtin(rule + ":16", "binary32", "e4m3", "bits:32");
    const Result fifteen = audit_builtin(rule + ":15", "binary32", "e4m3", "bits:32");
    EXPECT_EQ(sixteen.verdict, Verdict::pass) << rule;
    EXPECT_EQ(fifteen.verdict, Verdict::fail) << rule;
    EXPECT_EQ(sixteen.identified, (Identified{rule, 16}));
    EXPECT_EQ(fifteen.identified, (Identified{rule, 15}));
  }
}

TEST(Words, EveryWayOfTakingSixteenBitsPasses) {
  const std::vector<std::pair<std::string, std::function<std::uint64_t(std::uint64_t)>>> layouts{
      {"bits[23:8]", [](std::uint64_t word) { return word >> 8; }},
      {"bits[15:0], going up on small draws", [](std::uint64_t word) { return ~word; }},
      {"bits[15:0], reversed", [](std::uint64_t word) { return reverse_bits(word, 16); }},
      {"bits[15:0], xored with 0x8000", [](std::uint64_t word) { return word + 0x8000; }},
      {"bits[7:0+15:8]", [](std::uint64_t word) { return word << 8 | (word >> 8 & 0xff); }},
      {"", [](std::uint64_t word) { return word ^ word >> 16; }},
      {"", [](std::uint64_t word) { return permute(word, 32); }}};
  for (const auto& [name, noise] : layouts) {
    const Result result =
        audit_elements("bits:32", [&own = noise](const Element& in) { return add_noise(in.x, own(in.word)); });
    EXPECT_EQ(result.verdict, Verdict::pass) << name;
    EXPECT_EQ(result.identified, (Identified{"ideal", 16})) << name;
    EXPECT_EQ(result.regions.front().layout, name);
    EXPECT_EQ(result.check("probability").evidence, name.empty() ? Evidence::sampled : Evidence::probed);
  }
}

TEST(Words, AScrambledShortWordIsCountedExactly) {
  const auto with_mask = [](std::uint64_t mask) {
    return audit_elements(
        "bits:16",
        [=](const Element& in) { return add_noise(in.x, permute(in.word ^ (mix(in.x) & 0xffff), 16) & mask); }, {});
  };
  EXPECT_EQ(with_mask(0xffff).verdict, Verdict::pass);
  EXPECT_THAT(ids(with_mask(0xfffe)), ElementsAre("probability"));
}

TEST(Words, OneRemoteBinadeWithTooFewBitsIsFound) {
  const Result result = audit_elements(
      "bits:32", [](const Element& in) { return add_noise(in.x, in.x >> 23 == 0x151 ? in.word & ~1ULL : in.word); });
  EXPECT_THAT(ids(result), ElementsAre("probability"));
  EXPECT_THAT(finding(result, "probability").exponents, ElementsAre(-46));
  EXPECT_THAT(finding(result, "probability").extent, testing::EndsWith("; negative"));
  EXPECT_FALSE(result.identified);
}

TEST(Words, RareWordsThatBreakTheOrderAreMeasured) {
  const Result result = audit_elements(
      "bits:32", [](const Element& in) { return add_noise(in.x, in.word >> 22 == 77 ? 0 : in.word); }, {});
  EXPECT_EQ(result.check("probability").verdict, Verdict::fail);
}

TEST(Words, OneWrongWordOrGapInOneBinadeIsFound) {
  const auto with = [](const char* random, const std::function<Code(const Element&)>& wrong) {
    return ids(audit_elements(
        random, [&](const Element& in) { return in.x >> 23 == 157 ? wrong(in) : add_noise(in.x, in.word); }, {}));
  };
  using testing::Contains;
  EXPECT_THAT(with("bits:16",
                   [](const Element& in) { return in.word == 0x1234 ? (in.x >> 16) + 1 : add_noise(in.x, in.word); }),
              Contains("exact-values"));
  EXPECT_THAT(with("bits:16", [](const Element& in) { return add_noise(in.x, in.word == 0x1234 ? 0 : in.word); }),
              Contains("probability"));
  EXPECT_THAT(with("bits:32", [](const Element& in) { return add_noise(in.x, in.word >> 20 == 77 ? 0 : in.word); }),
              Contains("probability"));
  EXPECT_THAT(with("bits:32", [](const Element& in) { return add_noise(in.x, in.x >> 16 == 0x4ed7 ? 0 : in.word); }),
              Contains("mean-bias"));
}

TEST(Words, SaturatingEarlyIsOneFindingThatNamesTheFormat) {
  const auto narrow = builtin("ideal", "binary32", "fixed:bits=8,frac=0,signed=symmetric");
  struct AsInt8 final : Kernel {
    explicit AsInt8(Kernel& kernel)
        : Kernel("clamped", {kernel.signature().from, parse_format("int8"), kernel.signature().randomness}),
          inner(kernel) {}
    void run(const Call& call) override { inner.run(call); }
    Kernel& inner;
  } kernel(*narrow);
  const Result result = audit(kernel, quick());
  std::vector<std::string> accepts;
  for (const Check& check : result.checks)
    std::ranges::transform(check.findings, std::back_inserter(accepts), &Finding::accept);
  EXPECT_THAT(accepts, ElementsAre("--to " + narrow->signature().to.name));
  EXPECT_EQ(audit(*narrow, quick()).verdict, Verdict::pass);
}

/// builtin:fastest:N from binary16 to e5m2, except for one input with the words that `hit` picks.
class OneFault final : public Kernel {
 public:
  OneFault(std::unique_ptr<Kernel> right, std::function<bool(std::uint64_t)> hit)
      : Kernel("one fault", right->signature()), right_(std::move(right)), hit_(std::move(hit)) {}

  void run(const Call& call) override {
    right_->run(call);
    for (std::size_t i = 0; i < call.size; ++i) {
      if (call.x().get(i) == 0x5357 && hit_(call.words.get(i))) call.y().set(i, call.y().get(i) ^ 0x53 ^ 0x54);
    }
  }

 private:
  std::unique_ptr<Kernel> right_;
  std::function<bool(std::uint64_t)> hit_;
};

TEST(Words, ASweepFindsOneWrongInput) {
  OneFault kernel(builtin("ideal", "binary16", "e5m2"), [](std::uint64_t word) { return word >> 31 != 0; });
  const Result result = audit(kernel, {.effort = Effort::sweep});
  EXPECT_EQ(finding(result, "probability").witness->code, "0x5357");
  EXPECT_EQ(result.check("neighbors").evidence, Evidence::sweep);
}

TEST(Words, EnumerationFindsOneWrongCase) {
  OneFault kernel(builtin("fastest:8", "binary16", "e5m2"), [](std::uint64_t word) { return word == 0x35; });
  const Result result = audit(kernel, {.effort = Effort::complete});
  EXPECT_EQ(finding(result, "probability").witness->code, "0x5357");
  EXPECT_THAT(finding(result, "probability").extent, HasSubstr("1 input in all"));
  EXPECT_EQ(result.check("symmetry").verdict, Verdict::fail);
}

TEST(Words, AStrayResultIsShrunkAndItsExponentsListed) {
  const Finding found = finding(audit_builtin("oversized-shift", "binary32", "e4m3"), "neighbors");
  EXPECT_THAT(found.exponents, ElementsAre(-76, -75, -74, -73));
  EXPECT_EQ(found.witness->value, "0x1p-73");
  EXPECT_EQ(found.witness->word, "0x0");
}

TEST(Words, OneInputCanBeReplayed) {
  Options options = quick();
  for (const char* random : {"bits:8", "bits:32", "seed"}) {
    options.at = 0x3f800fff;
    EXPECT_THAT(ids(audit_builtin("fastest:8", "binary32", "e4m3", random, options)), ElementsAre("probability"))
        << random;
    options.at = 0x3f801000;
    EXPECT_EQ(audit_builtin("fastest:8", "binary32", "e4m3", random, options).verdict, Verdict::pass) << random;
  }
  options.at = 0x3f800000;
  options.word = 0;
  EXPECT_THAT(ids(audit_builtin("equality", "binary32", "e4m3", "bits:32", options)), ElementsAre("exact-values"));
}

TEST(Words, TheResultDoesNotDependOnTheThreadCount) {
  for (const char* from : {"binary32", "bfloat16"}) {
    Options options = quick();
    const auto summary = [&](int threads) {
      options.threads = threads;
      const Result result = audit_builtin("subnormal-noise", from, "e5m2", "bits:7", options);
      const Finding& found = finding(result, "probability");
      return std::tuple(result.evaluations, found.message, found.witness->code, found.extent);
    };
    EXPECT_EQ(summary(1), summary(3));
  }
}

TEST(Words, ASmallBudgetIsKeptAndGivesNoPass) {
  const Result result = audit_builtin("ideal", "binary32", "e4m3", nullptr, {.budget = 50'000});
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
  EXPECT_LE(result.evaluations, 50'000);
  EXPECT_THAT(result.check("probability").summary, HasSubstr("--budget"));
}

TEST(Words, TooLargeAProofSaysHowLongItWouldTake) {
  EXPECT_THAT([] { audit_builtin("ideal", "binary32", "e4m3", nullptr, {.effort = Effort::complete}); },
              testing::ThrowsMessage<InputError>(HasSubstr("years")));
}

TEST(Words, NothingToRoundIsInconclusive) {
  const Result result = audit_builtin("ideal", "e4m3", "binary32");
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
  EXPECT_THAT(ids(result), IsEmpty());
}

TEST(Strays, AFindingSaysHowManyWordsGiveIt) {
  const Result result = audit_elements("bits:16", [](const Element& it) {
    return add_noise(it.x, it.word) + (it.x == 0x3f800000 && it.word < 3 ? 1 : 0);
  });
  EXPECT_THAT(finding(result, "exact-values").observed, HasSubstr("for 3 of 65,536 words"));
}

TEST(Strays, AShiftCountThatWrapsIsOneCause) {
  const Result result = audit_elements(
      "bits:32",
      [](const Element& it) -> Code {
        const int shift = 150 - static_cast<int>(it.x >> 23 & 0xff);
        const Code magnitude =
            shift < 17 ? 127 : (((Code{it.x & 0x7fffff} | 0x800000) << 32 >> shift % 64) + it.word) >> 32;
        const Code clamped = (it.x & 0x7f800000) == 0 ? 0 : std::min<Code>(magnitude, 127);
        return (it.x >> 31 == 0 ? clamped : 0 - clamped) & 0xff;
      },
      quick(), "fixed:bits=8,frac=0,signed=symmetric");
  ASSERT_EQ(result.check("neighbors").findings.size(), 1U);
  EXPECT_THAT(finding(result, "neighbors").message, HasSubstr("wraps modulo 64"));
  EXPECT_THAT(result.check("probability").findings, IsEmpty());
}

}  // namespace
}  // namespace sraudit::harness
