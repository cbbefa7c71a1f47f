// Kernels that make their own draws.
#include <sraudit/adapters/mix.hpp>

#include "harness.hpp"

namespace sraudit::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::uint64_t draw(std::uint64_t seed, std::uint64_t index) { return mix(mix(seed + 1) + index) >> 48; }

Result audit_noise(const std::function<std::uint64_t(const Element&)>& noise, const Options& options = quick(),
                   const char* random = "seed") {
  return audit_elements(random, [&](const Element& in) { return add_noise(in.x, noise(in)); }, options);
}

bool is_unaligned(const Element& in) { return reinterpret_cast<std::uintptr_t>(in.call.x().data) % 16 != 0; }

TEST(Naming, NamesRuleAndBitsWithinTheSmallBudgets) {
  for (const auto& [random, bits, budget] :
       {std::tuple("seed", 1, 16), {"seed", 15, 16}, {"hidden", 1, 22}, {"hidden", 14, 22}}) {
    for (const std::string rule : {"fastest", "fast", "even", "odd"}) {
      const Result result =
          audit_builtin(rule + ":" + std::to_string(bits), "binary32", "e4m3", random, {.budget = 1U << budget});
      EXPECT_EQ(result.identified, (Identified{rule, bits})) << random;
      EXPECT_LE(result.evaluations, 1U << budget);
      EXPECT_NE(result.verdict, Verdict::pass);
    }
  }
}

TEST(Naming, FallsBackOnSamplingWhenThresholdsMove) {
  const Result result = audit_noise([](const Element& in) { return draw(in.seed ^ mix(in.x), in.index) & 0xfc00; });
  EXPECT_EQ(result.identified, (Identified{"fastest", 6}));
  EXPECT_THAT(ids(result), ElementsAre("probability", "mean-bias"));
}

TEST(Naming, SaysPlainFaultsPlainly) {
  const std::vector<std::pair<const char*, const char*>> faults{{"nearest-even", "rounds to nearest, ties to even"},
                                                                {"toward-zero", "truncates"},
                                                                {"fifty-fifty", "always fifty-fifty"},
                                                                {"input-rounded", "rounds the input to 11 bits first"}};
  for (const char* random : {"bits:32", "seed", "hidden"}) {
    for (const auto& [name, words] : faults) {
      const Result result = audit_builtin(name, "binary32", "e4m3", random);
      ASSERT_EQ(result.check("probability").findings.size(), 1) << name << " " << random;
      EXPECT_THAT(finding(result, "probability").message, HasSubstr(words)) << random;
    }
  }
}

TEST(Lanes, SaysWhatIsSharedWithWhat) {
  const std::vector<std::pair<const char*, std::function<std::uint64_t(const Element&)>>> faults{
      {"each 4 consecutive elements", [](const Element& in) { return draw(in.seed, in.index / 4); }},
      {"repeat every 12,345 elements", [](const Element& in) { return draw(in.seed, in.index % 12345); }},
      {"i and i + 1",
       [](const Element& in) { return in.index % 2 == 0 ? draw(in.seed, in.index) : ~draw(in.seed, in.index - 1); }},
      {"elements 0 and 254",
       [](const Element& in) { return draw(in.seed, in.index + 1 == in.call.size ? 0 : in.index); }},
      {"each 2 consecutive elements",
       [](const Element& in) { return draw(in.seed, in.x >> 23 == 0x33 ? in.index / 2 : in.index); }},
      {"element 0 of a call is stuck", [](const Element& in) { return in.index == 0 ? 0 : draw(in.seed, in.index); }}};
  for (const auto& [words, noise] : faults) {
    const Result result = audit_noise(noise);
    ASSERT_EQ(result.check("lanes").verdict, Verdict::fail) << words;
    EXPECT_THAT(finding(result, "lanes").message, HasSubstr(words));
    EXPECT_THAT(ids(result), testing::IsSubsetOf({"lanes", "batch"})) << words;
  }
}

TEST(Lanes, AGrossBiasFailsEvenWhenCallsShareDrawsToo) {
  for (const char* random : {"seed", "hidden"}) {
    const auto shared = [](const Element& in) { return draw(0, in.index / 2); };
    const Result biased = audit_noise([&](const Element& in) { return shared(in) >> 8; }, quick(), random);
    EXPECT_THAT(ids(biased), testing::IsSupersetOf({"probability", "lanes", "streams"})) << random;
    const Result fair = audit_noise(shared, quick(), random);
    EXPECT_THAT(ids(fair), ElementsAre("lanes", "streams")) << random;
    EXPECT_EQ(fair.check("probability").verdict, Verdict::pass) << random;
  }
}

TEST(Streams, SaysWhatIsSharedWithWhat) {
  const std::vector<std::pair<const char*, std::function<std::uint64_t(const Element&)>>> faults{
      {"s xor 2^16 use the same draws", [](const Element& in) { return draw(in.seed & 0xffff, in.index); }},
      {"s + 1 use the same draws, shifted by 40,000",
       [](const Element& in) { return draw(0, in.seed * 40'000 + in.index); }},
      {"unrelated seeds use the same draws, in another order",
       [](const Element& in) { return draw(0, (in.index * (mix(in.seed) | 1) + mix(~in.seed)) % in.call.size); }},
      {"the seed 0x0 gives a degenerate stream",
       [](const Element& in) { return in.seed == 0 ? 0 : draw(in.seed, in.index); }}};
  for (const auto& [words, noise] : faults) {
    const Result result = audit_noise(noise);
    ASSERT_EQ(result.check("streams").verdict, Verdict::fail) << words;
    EXPECT_THAT(finding(result, "streams").message, HasSubstr(words));
    EXPECT_NE(result.check("probability").verdict, Verdict::fail) << words;
  }
}

TEST(Streams, TheHighHalfOfASeedCountsOnlyWhenDeclared) {
  const auto low_half = [](const Element& in) { return draw(in.seed & 0xffffffff, in.index); };
  EXPECT_EQ(audit_noise(low_half).verdict, Verdict::pass);
  EXPECT_THAT(ids(audit_noise(low_half, quick(), "seed:64")), ElementsAre("streams"));
}

TEST(Streams, ASeedThatIsFoldedInHalfIsCaught) {
  const auto folded = [](const Element& in) { return draw((in.seed ^ in.seed >> 32) & 0xffffffff, in.index); };
  EXPECT_THAT(finding(audit_noise(folded, quick(), "seed:64"), "streams").message, HasSubstr("halves are swapped"));
}

TEST(Streams, ALinearGeneratorNeedsItsSeedHashed) {
  const std::vector<std::uint64_t (*)(std::uint64_t)> steps{
      [](std::uint64_t state) -> std::uint64_t { return state * 6364136223846793005U + 1442695040888963407U; },
      [](std::uint64_t state) { return state ^= state << 13, state ^= state >> 7, state ^ state << 17; }};
  for (const auto step : steps) {
    for (const bool hashed : {false, true}) {
      std::uint64_t state = 0;
      const Result result = audit_noise([&](const Element& in) {
        if (in.index == 0) state = hashed ? mix(in.seed + 1) : in.seed + 0x9e3779b97f4a7c15;
        for (int turn = in.index == 0 ? 16 : 1; turn > 0; --turn) state = step(state);
        return state >> 48;
      });
      EXPECT_EQ(result.verdict, hashed ? Verdict::pass : Verdict::fail);
      if (hashed) continue;
      EXPECT_THAT(finding(result, "streams").message, HasSubstr("linear generator"));
    }
  }
}

TEST(Streams, ACallCounterThatWrapsIsFound) {
  const Result result =
      audit_noise([](const Element& in) { return draw(in.call.number % 256, in.index); }, quick(), "hidden");
  EXPECT_THAT(finding(result, "streams").observed, HasSubstr("256 calls later"));
}

TEST(Streams, BiasIsStillFoundInAKernelWhoseCallsRepeat) {
  const Result result = audit_noise([](const Element& in) { return draw(0, in.index) >> 1; });
  EXPECT_THAT(ids(result), testing::IsSupersetOf({"streams", "probability"}));
}

TEST(Batch, OtherCodeForLeftoversIsComparedOnEveryKindOfInput) {
  const auto is_leftover = [](const Element& in) { return in.index >= in.call.size / 8 * 8; };
  const std::vector<std::function<std::uint64_t(const Element&)>> masks{
      [&](const Element& in) { return is_leftover(in) ? 0xf000 : 0xffff; },
      [&](const Element& in) { return in.call.size < 1024 ? 0xff00 : 0xffff; },
      [&](const Element& in) { return is_leftover(in) && in.x >> 31 != 0 ? 0 : 0xffff; },
      [&](const Element& in) { return is_leftover(in) && in.x >> 23 == 40 ? 0 : 0xffff; },
      [&](const Element& in) { return is_leftover(in) && in.call.size > 4096 ? 0 : 0xffff; }};
  for (std::size_t i = 0; i < masks.size(); ++i) {
    const Result result = audit_noise([&](const Element& in) { return draw(in.seed, in.index) & masks[i](in); }, {});
    EXPECT_EQ(result.check("batch").verdict, Verdict::fail) << i;
  }
}

TEST(Batch, EveryPathOfACallIsComparedWithPlainCalls) {
  const auto is_beside_nan = [](const Element& in) {
    return (in.call.x().as<std::uint32_t>()[std::min(in.index ^ 1, in.call.size - 1)] & 0x7fffffff) > 0x7f800000;
  };
  const std::vector<std::pair<const char*, std::function<bool(const Element&)>>> paths{
      {"than an ordinary one", [](const Element& in) { return in.call.size >= 1 << 18; }},
      {"unaligned arrays", is_unaligned},
      {"also holds x = nan", is_beside_nan}};
  for (const auto& [words, is_on_path] : paths) {
    const Result result =
        audit_noise([&](const Element& in) { return draw(in.seed, in.index) & (is_on_path(in) ? 0xe000 : 0xffff); });
    EXPECT_THAT(ids(result), testing::Contains("batch")) << words;
    EXPECT_THAT(finding(result, "batch").message, HasSubstr(words));
  }
}

TEST(Batch, ARareMoveOfALeftoverIsFoundAndReplayedWhole) {
  const Result result = audit_elements("seed",
                                       [](const Element& in) {
                                         const std::uint64_t noise = draw(in.seed, in.index);
                                         const bool moves = in.index >= in.call.size / 8 * 8 && noise < 4 &&
                                                            (in.x & 0xffff) == 0 && (in.x >> 23 & 0xff) < 254;
                                         return add_noise(in.x, noise) + (moves ? 1 : 0);
                                       },
                                       {.command = "sraudit"});
  ASSERT_THAT(ids(result), ElementsAre("exact-values"));
  EXPECT_EQ(finding(result, "exact-values").replay, "sraudit");
}

TEST(Lanes, SharingOnAnotherPathIsFound) {
  const std::vector<std::function<std::size_t(const Element&)>> indices{
      [](const Element& in) { return is_unaligned(in) ? in.index / 2 : in.index; },
      [](const Element& in) { return in.index - (in.x >> 31); },
      [](const Element& in) { return in.call.size > 4096 ? std::min(in.index, in.call.size / 8 * 8) : in.index; }};
  for (const auto& index : indices)
    EXPECT_THAT(ids(audit_noise([&](const Element& in) { return draw(in.seed, index(in)); })), ElementsAre("lanes"));
}

TEST(Sampling, DependenceInOneRegionIsFoundAndNotBlamedOnProbability) {
  const std::vector<std::pair<const char*, std::function<std::uint64_t(const Element&)>>> faults{
      {"lanes", [](const Element& in) { return draw(in.seed, in.x >> 31 != 0 ? in.index % 1000 : in.index); }},
      {"streams",
       [](const Element& in) { return in.x >> 31 != 0 ? draw(0, in.seed + in.index) : draw(in.seed, in.index); }},
      {"streams", [](const Element& in) { return draw(in.x >> 23 == 40 ? 0 : in.seed, in.index); }}};
  for (const auto& [id, noise] : faults) EXPECT_THAT(ids(audit_noise(noise)), ElementsAre(id));
}

TEST(Sampling, FindsFewBitsInOneRemoteBinade) {
  const Result result = audit_noise(
      [](const Element& in) { return draw(in.seed, in.index) & (in.x >> 23 == 0x133 ? 0xff00 : 0xffff); }, {});
  EXPECT_THAT(finding(result, "probability").exponents, ElementsAre(-76));
}

TEST(Sampling, APassStatesWhatItRuledOut) {
  const Result result = audit_builtin("ideal", "binary32", "e4m3", "hidden");
  ASSERT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.check("probability").evidence, Evidence::sampled);
  EXPECT_LT(result.ruled_out.at(0).bias, 0.01);
  EXPECT_GT(result.ruled_out.at(0).bias, 0.001);
  ASSERT_TRUE(result.bias.estimated);
  EXPECT_LT(result.bias.mean_interval.value()[0], 0);
  EXPECT_GT(result.bias.mean_interval.value()[1], 0);
  // Calls of 2^15 draws near one half have a standard deviation of 2^-8.5.
  EXPECT_NEAR(result.bias.spread.value().standard_deviation, 0.0028, 0.002);
}

TEST(Certify, DrawsUntilTheBoundHoldsOrSaysWhatItNeeds) {
  Options options = quick();
  options.certify = Rational(1, 200);
  const Result certified = audit_builtin("ideal", "binary32", "e4m3", "seed", options);
  EXPECT_EQ(certified.verdict, Verdict::pass);
  EXPECT_LE(certified.ruled_out.at(0).bias, 0.005);

  options.certify = Rational::power_of_two(-14);
  const Result open = audit_builtin("ideal", "binary32", "e4m3", "seed", options);
  EXPECT_EQ(open.verdict, Verdict::inconclusive);
  EXPECT_THAT(open.check("probability").summary, HasSubstr("--budget 2^35"));
}

TEST(Sampling, OneSeedGivesOneReport) {
  const auto observed = [](std::uint64_t seed) {
    return audit_builtin("hashes-input", "binary32", "e4m3", "seed", {.effort = Effort::quick, .seed = seed}).bias.mean;
  };
  EXPECT_EQ(observed(5), observed(5));
  EXPECT_NE(observed(5), observed(6));
}

TEST(Sampling, ASweepRunsEveryInput) {
  const Result result =
      audit_builtin("ideal", "binary16", "e4m3", "hidden", {.effort = Effort::sweep, .budget = 1 << 24});
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.check("neighbors").evidence, Evidence::sweep);
  EXPECT_EQ(result.check("probability").evidence, Evidence::sampled);
}

TEST(Streams, ADrawHandedOnByLongCallsAloneIsCaught) {
  std::uint64_t counter = 0;
  const Result result = audit_elements("hidden", [&](const Element& it) {
    if (it.index > 0 || it.call.size < 1000) ++counter;
    return add_noise(it.x, mix(counter));
  });
  EXPECT_THAT(finding(result, "streams").message, HasSubstr("element 4095 of the call before"));
}

TEST(Streams, ADrawHandedOnIsNotBlamedOnShortCallsToo) {
  std::uint64_t counter = 0;
  const Result result = audit_elements(
      "hidden", [&](const Element& it) { return add_noise(it.x, mix(it.index > 0 ? ++counter : counter)); });
  EXPECT_THAT(ids(result), ElementsAre("streams"));
}

TEST(Streams, CallsThatRepeatOnlyBecauseLanesShareAreNotBlamed) {
  const Result result =
      audit_elements("seed", [](const Element& it) { return add_noise(it.x, mix(mix(it.seed) + it.index / 32)); });
  EXPECT_THAT(ids(result), ElementsAre("lanes"));
}

TEST(Naming, ARuleThatTurnsOnTheParityOfTheGapIsNotNamed) {
  const Result result = audit_elements("seed", [](const Element& it) {
    const std::uint64_t noise = (mix(mix(it.seed) + it.index) & 0xff00) + 0x7f + (it.x >> 16 & 1);
    return add_noise(it.x, noise);
  });
  EXPECT_FALSE(result.identified.has_value());
  EXPECT_NE(result.verdict, Verdict::pass);
}

}  // namespace
}  // namespace sraudit::harness
