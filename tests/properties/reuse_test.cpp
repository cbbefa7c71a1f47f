// Draws that are used twice, calls of every size, and declared dependence.
#include <sys/resource.h>
#include <fstream>
#include <sraudit/properties/dependence/reuse/run_index.hpp>

#include "harness.hpp"
#include "reuse_kernels.hpp"

namespace sraudit::harness {
namespace {

using reuse::DrawnKernel;
using reuse::hashed;
using reuse::Kind;
using reuse::Place;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array all_kinds{Kind::cast, Kind::add, Kind::mxfp4};

Result audit_draws(Kind kind, const char* random, reuse::Draw draw, const Options& options = quick(), double bias = 0) {
  DrawnKernel kernel(kind, random, std::move(draw), bias);
  return audit(kernel, options);
}

std::uint32_t right_draw(const Place& at) { return hashed(at.call.seed, at.call.offset + at.i); }

/// A maximal LFSR of 16 bits that is shifted once for each element.
reuse::Draw lfsr(std::uint32_t lost = 0) {
  return [=, state = 1U](const Place&) mutable {
    state = state >> 1 | ((state ^ state >> 2 ^ state >> 3 ^ state >> 5) & 1) << 15;
    return state << 16 | 0x8000 | lost;
  };
}

const Fact& fact(const Result& result, std::string_view id) {
  return result.facts.at(std::ranges::find(result.facts, id, &Fact::id) - result.facts.begin());
}

TEST(RunIndex, FindsACopyAtAnyDistanceAndNothingElse) {
  Random random(1);
  const auto fresh = [&](std::size_t size) {
    Outcomes outcomes(size);
    for (std::size_t i = 0; i < size; ++i) {
      if (random.below(16) < 5) outcomes.set(i);
    }
    return outcomes;
  };
  const Outcomes one = fresh(1 << 20);
  RunIndex index(1 << 21);
  index.add(0, one), index.add(1, fresh(1 << 20));
  EXPECT_THAT(index.leads(), IsEmpty());
  index.add(2, one.slice(777'777, 5000));
  ASSERT_EQ(index.leads().size(), 1);
  EXPECT_EQ(index.leads().front().earlier, 0);
  EXPECT_EQ(index.leads().front().shift, -777'777);
}

class ReusedDraws : public testing::TestWithParam<reuse::Fault> {};

TEST_P(ReusedDraws, FailTheirCheckInEveryKindOfKernel) {
  const reuse::Fault& fault = GetParam();
  // The first shows once in 2^16 pairs, and the second needs room for a stripe of each binade.
  const std::string_view name = fault.name;
  Options options = name.starts_with("draws_overlap") ? Options{.longest = 1 << 21} : quick();
  if (name.ends_with("binade")) options.longest = 1 << 24;
  for (const Kind kind : all_kinds) {
    Random random(static_cast<std::uint64_t>(kind));
    const Result result = audit_draws(kind, fault.random, fault.make(random, 21), options);
    EXPECT_EQ(result.check(fault.check).verdict, Verdict::fail) << static_cast<int>(kind);
    EXPECT_NE(result.check("probability").verdict, Verdict::fail) << static_cast<int>(kind);
  }
}

INSTANTIATE_TEST_SUITE_P(Reuse, ReusedDraws, testing::ValuesIn(reuse::faults()),
                         [](const auto& one) { return one.param.name; });

TEST(Reuse, IsToldInTheKernelsOwnIndices) {
  for (const Kind kind : all_kinds) {
    const Result result =
        audit_draws(kind, "seed", [](const Place& at) { return hashed(at.call.seed, at.i % 300'007); });
    EXPECT_EQ(finding(result, "lanes").message, "the draws of a call repeat every 300,007 elements");
    EXPECT_EQ(finding(result, "lanes").accept, "--period 300007");
    EXPECT_EQ(result.check("probability").verdict, Verdict::pass);
  }
}

TEST(Reuse, ThatIsNoLongCopyIsFoundInLongCallsToo) {
  using Index = std::uint64_t (*)(std::uint64_t i, std::uint64_t size);
  const std::vector<std::pair<const char*, Index>> slips{
      {"the last 15 elements and the first", [](auto i, auto size) { return i < size / 16 * 16 ? i : i % 16; }},
      {"the last 7 elements and those 8 before", [](auto i, auto size) { return i < size / 8 * 8 ? i : i - 8; }},
      {"the last 31 elements share", [](auto i, auto size) { return std::min(i, size / 32 * 32); }},
      {"in reverse", [](auto i, auto size) { return std::min(i, size - 1 - i); }},
      {"and the one 16 before", [](auto i, auto) { return i - 16 * (i / 16384); }}};
  for (const auto& [words, index] : slips) {
    const Result result = audit_draws(Kind::cast, "seed", [&, index = index](const Place& at) {
      return hashed(at.call.seed, at.call.size < 20'000 ? at.i : index(at.i, at.call.size));
    });
    ASSERT_THAT(ids(result), ElementsAre("lanes")) << words;
    EXPECT_THAT(finding(result, "lanes").message, HasSubstr(words));
  }
  const auto antithetic = [](const Place& at) {
    return hashed(at.call.seed, at.i & ~(1 << 20)) ^ (at.i >> 20 & 1) * ~0U;
  };
  EXPECT_LT(finding(audit_draws(Kind::cast, "seed", antithetic), "lanes").correlation, -0.3);
}

TEST(Reuse, IsFoundInTheLongestCallByDefault) {
  const Result result =
      audit_draws(Kind::cast, "seed", [](const Place& at) { return hashed(at.call.seed, at.i & low_mask(25)); }, {});
  EXPECT_THAT(finding(result, "lanes").message, HasSubstr("every 33,554,432 elements"));
  EXPECT_EQ(result.covered.longest_call, 1 << 26);
}

TEST(Reuse, ThatOnlyTheLongestCallShowsIsConfirmedWithMostOfWhatIsLeft) {
  const auto through_a_float = [](const Place& at) {
    return hashed(at.call.seed, at.i >> 24 == 0 ? at.i : at.i / 2 * 2);
  };
  const Result result = audit_draws(Kind::mxfp4, "seed", through_a_float, {.seed = 3});
  EXPECT_THAT(finding(result, "lanes").message, HasSubstr("in a call of 67,108,864, elements i and i + 1"));
}

TEST(Reuse, TheStreamsOfAGeneratorWith32BitsOfStateMayMeet) {
  const auto scrambled = [](std::uint64_t state) {
    return static_cast<std::uint32_t>(mix(state & low_mask(32)) >> 32);
  };
  const Result by_chance =
      audit_draws(Kind::cast, "seed", [&](const Place& at) { return scrambled(hashed(0, at.call.seed) + at.i); }, {});
  EXPECT_EQ(by_chance.verdict, Verdict::pass);
  EXPECT_THAT(fact(by_chance, "overlap").text, HasSubstr("32 bits of state"));
  EXPECT_EQ(
      audit_draws(Kind::cast, "seed", [&](const Place& at) { return scrambled(at.call.seed + 0x9e3779b9 * at.i); }, {})
          .verdict,
      Verdict::pass);
}

TEST(Reuse, ManyTilesThatAddToTheSeedAreNoSuchChance) {
  const auto tiled = [](const Place& at) { return hashed(at.call.seed + 300 * (at.i / 100'000), at.i % 100'000); };
  EXPECT_THAT(finding(audit_draws(Kind::cast, "seed", tiled), "streams").message, HasSubstr("s and s + "));
}

TEST(Reuse, AWeakDependenceDoesNotReadLikeAFrozenGenerator) {
  const auto sometimes = [](const Place& at) {
    return hashed(hashed(7, at.i) % 32 == 0 ? at.call.seed / 2 : ~at.call.seed, at.i);
  };
  const Finding weak = finding(audit_draws(Kind::cast, "seed", sometimes), "streams");
  EXPECT_THAT(weak.matters, HasSubstr("only calls so related"));
  const Finding frozen =
      finding(audit_draws(Kind::cast, "seed", [](const Place& at) { return hashed(0, at.i); }), "streams");
  EXPECT_THAT(frozen.matters, HasSubstr("100 times as much"));
  EXPECT_EQ(frozen.correlation, 1);
}

TEST(LongCalls, AreJudgedWithExplicitBitsToo) {
  const Result result = audit_elements(
      "bits:16", [](const Element& in) { return add_noise(in.x, in.index >> 25 == 0 ? in.word : 0); }, {});
  EXPECT_THAT(ids(result), ElementsAre("batch"));
  EXPECT_GE(finding(result, "batch").witness->index, 1 << 25);
}

TEST(LongCalls, AreJudgedForSpecialValues) {
  const Result result = audit_elements("seed", [](const Element& in) {
    return in.call.size >> 21 != 0 && in.x == 0x7f800000 ? 0 : add_noise(in.x, hashed(in.seed, in.index));
  });
  EXPECT_THAT(ids(result), ElementsAre("specials"));
}

TEST(LongCalls, OneThatFailsToRunLeavesTheRestJudged) {
  const Result result = audit_elements("seed",
                                       [](const Element& in) {
                                         check_status(in.call.size > 5'000'000 ? 1 : 0);
                                         return add_noise(in.x, hashed(in.seed, in.index));
                                       },
                                       {.effort = Effort::quick, .longest = 1 << 23});
  EXPECT_THAT(ids(result), ElementsAre("execution"));
  EXPECT_THAT(ids(result, Verdict::inconclusive), IsEmpty());
  EXPECT_EQ(finding(result, "execution").accept, "--longest 2097152");
}

TEST(LongCalls, NoneIsLongerThanAsked) {
  for (const Kind kind : all_kinds) {
    for (const char* random : {"seed", "seed+offset"}) {
      std::size_t longest = 0;
      const auto watched = [&](const Place& at) { return longest = std::max(longest, at.call.size), right_draw(at); };
      EXPECT_EQ(audit_draws(kind, random, watched, {.effort = Effort::quick, .longest = 4000}).verdict, Verdict::pass);
      EXPECT_EQ(longest, 4000);
    }
  }
}

TEST(LongCallsDeathTest, ShrinkWithTheMemory) {
  const auto audit_in_little_room = [] {
    std::uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    // The workspace takes 1.8 GB of addresses.
    const rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + (rlim_t{2200} << 20);
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_AS, &limit);
    const Result result = audit_draws(Kind::cast, "seed", right_draw, {});
    std::_Exit(result.verdict == Verdict::pass && result.covered.limited_by == "memory" ? 0 : 1);
  };
  EXPECT_EXIT(audit_in_little_room(), testing::ExitedWithCode(0), "");
}

TEST(SmoothBias, OfTwoToTheMinus11IsCaughtByDefault) {
  for (const Kind kind : all_kinds)
    EXPECT_THAT(ids(audit_draws(kind, "seed", right_draw, {.longest = 1 << 22}, 0x1p-11)), Contains("probability"));
}

TEST(DeclaredDependence, AnLfsrPassesWithItsFiguresAndHidesNoBias) {
  const Options declared = quick({.dependent_within = 15, .period = 65535});
  for (const Kind kind : all_kinds) {
    const Result undeclared = audit_draws(kind, "hidden", lfsr());
    EXPECT_THAT(ids(undeclared), ElementsAre("lanes", "streams"));
    EXPECT_THAT(finding(undeclared, "streams").message, HasSubstr("every 65,535 elements"));
    const Result result = audit_draws(kind, "hidden", lfsr(), declared);
    EXPECT_EQ(result.verdict, Verdict::pass);
    EXPECT_EQ(fact(result, "period").value, Quantity("65535"));
    EXPECT_THAT(std::get<double>(fact(result, "dependence").value.value()),
                testing::AllOf(testing::Gt(1.1), testing::Lt(1.7)));
    EXPECT_THAT(ids(audit_draws(kind, "hidden", lfsr(0x3fffffff), declared)), Contains("probability"));
  }
}

TEST(DeclaredDependence, CountsNoPairAgainAfterItsPeriod) {
  const auto periodic = [](const Place& at) { return hashed(at.call.seed, at.i % (1 << 17)); };
  EXPECT_EQ(audit_draws(Kind::cast, "seed", periodic, quick({.period = 1 << 17})).verdict, Verdict::pass);
}

TEST(DeclaredDependence, AcceptsNoMoreThanItNames) {
  const auto shared = [](const Place& at) { return hashed(at.call.seed, at.i / 8); };
  for (const Kind kind : all_kinds) {
    EXPECT_EQ(audit_draws(kind, "seed", shared, quick({.dependent_within = 7})).verdict, Verdict::pass);
    EXPECT_THAT(ids(audit_draws(kind, "seed", shared, quick({.dependent_within = 3}))), ElementsAre("lanes"));
    const auto wrapping = [](const Place& at) { return hashed(at.call.seed, at.i % 400'000 / 8); };
    EXPECT_THAT(ids(audit_draws(kind, "seed", wrapping, quick({.dependent_within = 7}))), ElementsAre("lanes"));
    EXPECT_THAT(ids(audit_draws(kind, "hidden", lfsr(), quick({.dependent_within = 15, .period = 1 << 20}))),
                Contains("streams"));
    EXPECT_THAT(ids(audit_draws(
                    kind, "hidden", [](const Place& at) { return hashed(0, at.i); }, quick({.period = 1 << 20}))),
                Contains("streams"));
  }
  EXPECT_THROW(audit_builtin("ideal", "binary32", "bfloat16", "bits:16", quick({.dependent_within = 1})), NoEffect);
}

TEST(DeclaredDependence, HidesNoFaultOfLongCalls) {
  const auto restarting = [running = lfsr(), fresh = lfsr()](const Place& at) mutable {
    if (at.i == 0) fresh = lfsr();
    return at.call.size > 100'000 ? fresh(at) : running(at);
  };
  EXPECT_THAT(ids(audit_draws(Kind::cast, "hidden", restarting, quick({.dependent_within = 15, .period = 65535}))),
              Contains("streams"));
  const auto coarse = [](const Place& at) {
    return hashed(at.call.seed, at.i / 8) | (at.call.size > 1 << 20 ? 0x3ffffff : 0);
  };
  EXPECT_THAT(ids(audit_draws(Kind::cast, "seed", coarse, {.contract = {.dependent_within = 7}})),
              ElementsAre("batch"));
}

TEST(Dependence, LeavesProbabilitiesToBeJudged) {
  const auto shared = [](const Place& at) { return hashed(at.call.seed, at.i / 4); };
  for (const Kind kind : all_kinds) {
    EXPECT_EQ(audit_draws(kind, "seed", shared).check("probability").verdict, Verdict::pass);
    EXPECT_EQ(audit_draws(kind, "seed", shared, quick(), 0x1p-5).check("probability").verdict, Verdict::fail);
  }
}

}  // namespace
}  // namespace sraudit::harness
