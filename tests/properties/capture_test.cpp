// Plans and captures, as rows in memory.
#include <random>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/properties/capture.hpp>
#include <sraudit/properties/capture/plan.hpp>
#include <sraudit/properties/run/scratch.hpp>
#include "harness.hpp"

namespace sraudit {
namespace {

using harness::finding;
using harness::ids;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Runs rows as one call.
void run(Kernel& kernel, std::span<Row> rows) {
  const Signature& signature = kernel.signature();
  Scratch x(signature.from.bytes(), rows.size());
  Scratch y(signature.result_format().bytes(), rows.size());
  Scratch words(std::max(signature.randomness.word_bytes(), 1), rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    x.column().set(i, rows[i].x), words.column().set(i / signature.shape.lanes, rows[i].word);
  kernel.run({signature.shape.lanes * (rows.size() / signature.shape.lanes),
              {x.column()},
              {y.column()},
              words.column(),
              rows[0].seed,
              rows[0].offset});
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].y = y.column().get(i);
}

std::vector<Row> run_plan(Kernel& kernel, const Options& options = {}) {
  std::vector<Row> all;
  all.reserve(options.budget.value_or(1 << 20));
  make_plan(kernel.signature(), options, [&](std::span<const Row> rows) {
    all.insert(all.end(), rows.begin(), rows.end());
    run(kernel, std::span(all).last(rows.size()));
  });
  for (std::size_t i = 0; i < all.size(); ++i) all[i].line = i + 2;
  return all;
}

Result through_plan(Kernel& kernel, const Options& options = {}) {
  return verify(kernel.signature(), run_plan(kernel, options), plan_columns(kernel.signature()), options);
}

Signature to_bfloat16(const char* random) {
  return {parse_format("binary32"), parse_format("bfloat16"), Randomness::parse(random)};
}

struct RecipeCase {
  std::string name;
  std::string check;
  const char* random;
};

/// Each recipe with words and with a seed, where it can have them. Hidden draws differ only between calls.
std::vector<RecipeCase> recipe_cases() {
  std::vector<RecipeCase> cases;
  for (const BuiltinInfo& info : builtin_kernels()) {
    for (const Randomness::Kind kind : info.kinds) {
      const bool is_hidden = kind == Randomness::Kind::hidden;
      if (is_hidden && info.name != "ideal" && info.caught_by != "streams") continue;
      cases.push_back({std::string(info.name), std::string(info.caught_by),
                       is_hidden                        ? "hidden"
                       : kind == Randomness::Kind::seed ? "seed"
                                                        : "bits:16"});
    }
  }
  return cases;
}

class Recipes : public testing::TestWithParam<RecipeCase> {};

TEST_P(Recipes, AreJudgedThroughAPlan) {
  const auto& [name, check, random] = GetParam();
  // Each fault gets formats that have room for it.
  const char* to = name == "rounded-sum"                             ? "int16"
                   : name == "infinity-to-nan" || name == "equality" ? "bfloat16"
                                                                     : "e4m3";
  const auto kernel = harness::builtin(name, "binary32", to, random);
  const bool has_words = kernel->signature().randomness.has_words();
  if (name == "smooth-bias" && !has_words) GTEST_SKIP() << "an error of 2^-10 takes 2^25 draws";
  Options options;
  // Most faults show in a quarter of the default plan, which keeps this test short.
  if (!check.empty() && name != "equality" && name != "index-wraps") options.budget = 1 << 18;
  if (name == "reversed-pairs") options.budget = 1 << 22;
  const Result result = through_plan(*kernel, options);
  if (check.empty()) {
    EXPECT_EQ(result.verdict, Verdict::pass)
        << testing::PrintToString(ids(result)) << result.check("probability").summary;
    return;
  }
  // Results in the wrong place are no neighbors, and rows cannot be run again to see why.
  EXPECT_THAT(ids(result), Contains(name == "swapped-pairs" ? "neighbors" : check));
  if (check == "lanes" || check == "streams" || name == "tail-nearest") {
    EXPECT_THAT(ids(result), ElementsAre(check));
  } else if (check != "batch") {
    EXPECT_THAT(ids(result), testing::Each(testing::Not(testing::AnyOf("lanes", "streams", "batch"))));
  }
}

INSTANTIATE_TEST_SUITE_P(Plan, Recipes, testing::ValuesIn(recipe_cases()), [](const auto& one) {
  std::string name = one.param.name + "_" + one.param.random;
  std::ranges::replace_if(name, [](char letter) { return letter == '-' || letter == ':'; }, '_');
  return name;
});

TEST(Plan, ARightKernelPassesInEveryFormatAndWidth) {
  for (const auto& [from, to, random] :
       std::vector<std::array<const char*, 3>>{{"bfloat16", "e5m2", "seed:64"},
                                               {"binary64", "binary32", "bits:64"},
                                               {"binary32", "int8", "bits:32"},
                                               {"binary32", "e8m0", "hidden"},
                                               {"int32", "e2m1", "bits:20"},
                                               {"binary32", "bfloat16", "seed+offset"}}) {
    const Result result = through_plan(*harness::builtin("ideal", from, to, random));
    EXPECT_EQ(result.verdict, Verdict::pass)
        << from << " " << to << " " << random << result.check("probability").summary;
  }
}

TEST(Plan, NamesTheRuleAndItsLayout) {
  for (const char* random : {"bits:3", "bits:32", "seed"}) {
    const Result result = through_plan(*harness::builtin("even:3", "binary32", "e5m2", random));
    EXPECT_EQ(result.identified, (Identified{"even", 3})) << random;
    EXPECT_EQ(result.regions.at(0).layout, random[0] == 'b' ? "bits[2:0]" : "") << random;
    EXPECT_THAT(ids(result), ElementsAre("probability")) << random;
    EXPECT_EQ(finding(result, "probability").accept, "--expect even:3") << random;
  }
}

TEST(Plan, ADeclaredLayoutNeedsFewRowsAndTellsRulesApart) {
  const Options options{.contract = {.expect = FiniteRule{Rule::fastest, 18}, .layout = "low"}, .budget = 4000};
  EXPECT_EQ(through_plan(*harness::builtin("fastest:18", "binary32", "e4m3", "bits:32"), options).verdict,
            Verdict::pass);
  const Result other = through_plan(*harness::builtin("fast:18", "binary32", "e4m3", "bits:32"), options);
  EXPECT_TRUE(finding(other, "probability").witness->line.has_value());
}

TEST(Plan, KeepsToItsBudgetAndSaysWhenThatCannotPass) {
  for (const char* random : {"bits:4", "bits:16", "bits:32", "seed+offset", "hidden"}) {
    for (const std::uint64_t budget : {1, 100, 5000}) {
      std::uint64_t rows = 0;
      make_plan(to_bfloat16(random), {.budget = budget}, [&](std::span<const Row> some) { rows += some.size(); });
      EXPECT_LE(rows, budget) << random;
      EXPECT_GT(rows, budget / 2) << random;
    }
  }
  EXPECT_THAT(shortfall_of_plan(to_bfloat16("seed"), {.budget = 5000}),
              HasSubstr("too small for a right kernel to pass"));
  EXPECT_EQ(shortfall_of_plan(to_bfloat16("seed"), {}), "");
}

TEST(Plan, AVendorsModelPassesItsContractAndAnotherRightKernelDoesNot) {
  for (const auto& [name, to] : std::vector<std::pair<const char*, const char*>>{{"amd-rdna4", "e5m2"},
                                                                                 {"amd-hip", "e4m3"},
                                                                                 {"intel-srnd", "binary16"},
                                                                                 {"xla", "int8"},
                                                                                 {"tenstorrent", "bfloat16"}}) {
    const Options options{.contract = {.vendor = name}};
    const Result result = through_plan(*harness::builtin(name, "binary32", to, "bits:32"), options);
    EXPECT_EQ(result.verdict, Verdict::pass) << name;
    EXPECT_THAT(result.matches, Contains(name));
    EXPECT_EQ(through_plan(*harness::builtin("reversed-bits", "binary32", to, "bits:32"), options).verdict,
              Verdict::fail)
        << name;
  }
}

TEST(Capture, TheOrderOfRowsChangesNoVerdict) {
  for (const char* name : {"skips-exact", "draw-per-vector"}) {
    const auto kernel = harness::builtin(name, "binary32", "bfloat16", "seed");
    std::vector<Row> rows = run_plan(*kernel);
    const Result in_order = verify(kernel->signature(), rows, {true, true});
    std::ranges::sort(rows, {}, [](const Row& row) { return std::pair(row.y, mix(row.line)); });
    const Result sorted = verify(kernel->signature(), rows, {true, true});
    for (const Check& check : in_order.checks)
      EXPECT_EQ(sorted.check(check.id).verdict, check.verdict) << name << check.id;
  }
}

TEST(Capture, WordsChosenToMisleadNeitherFailNorPassARightKernel) {
  const std::vector<std::function<std::uint64_t(Code, std::uint64_t)>> choices{
      [](Code, std::uint64_t i) { return mix(i) & 0x3fff; },
      [](Code x, std::uint64_t i) { return (0x10000 - (x & 0xffff) - i % 2) & 0xffff; },
      [](Code, std::uint64_t i) { return mix(i % 300) & 0xffff; }};
  for (const auto& choose : choices) {
    std::vector<Row> rows;
    for (std::uint64_t i = 0; i < 300'000; ++i) {
      const auto x = static_cast<std::uint32_t>(0x3f800000 + (mix(~i) & 0x7fffff));
      rows.push_back({x, harness::add_noise(x, choose(x, i)), choose(x, i)});
    }
    EXPECT_EQ(verify(to_bfloat16("bits:16"), rows).verdict, Verdict::inconclusive);
  }
}

TEST(Capture, ASeedThatIsUsedAgainGivesNoMoreDraws) {
  const auto capture = [](std::uint64_t inputs, std::uint64_t length, std::uint64_t lost_bits) {
    std::vector<Row> rows;
    for (std::uint64_t call = 0; call < inputs; ++call) {
      const auto x = static_cast<std::uint32_t>(0x3f800000 + 0x10000 * (2 * call + 1) / (2 * inputs));
      for (std::uint64_t i = 0; i < length; ++i)
        rows.push_back({.x = x,
                        .y = harness::add_noise(x, mix(i) & ~(call == 2 ? lost_bits : 0)),
                        .seed = 7,
                        .call = call,
                        .index = i});
    }
    return verify(to_bfloat16("seed"), rows, {true, true});
  };
  EXPECT_EQ(capture(4000, 50, 0).verdict, Verdict::inconclusive);
  EXPECT_EQ(capture(4, 100'000, 0).verdict, Verdict::pass);
  EXPECT_THAT(ids(capture(4, 100'000, 0x3fff)), ElementsAre("probability"));
}

TEST(Capture, DependenceIsFoundAmongInputsThatAllDiffer) {
  const auto capture = [](const std::function<std::uint64_t(std::uint64_t, std::uint64_t)>& noise) {
    std::vector<Row> rows;
    for (std::uint64_t i = 0; i < 400'000; ++i) {
      const auto x = static_cast<std::uint32_t>(0x3f000000 + (mix(~i) & 0x80ffffff));
      rows.push_back(
          {.x = x, .y = harness::add_noise(x, noise(i / 5000, i % 5000)), .call = i / 5000, .index = i % 5000});
    }
    return verify(to_bfloat16("hidden"), rows, {true, true});
  };
  EXPECT_EQ(capture([](auto call, auto i) { return mix(call << 32 | i); }).verdict, Verdict::pass);
  EXPECT_THAT(ids(capture([](auto call, auto i) { return mix(call << 32 | i % 1024); })), ElementsAre("lanes"));
  EXPECT_THAT(ids(capture([](auto call, auto i) { return mix(call * 1250 + i); })), ElementsAre("streams"));
  EXPECT_THAT(ids(capture([](auto call, auto i) { return mix(call << 32 | i) & 0x7fff; })),
              ElementsAre("probability", "mean-bias"));
}

/// Inputs that all differ, in calls of one length. noise(i) is the draw of the row i.
std::vector<Row> hidden_rows(std::uint64_t size, std::uint64_t length,
                             const std::function<std::uint64_t(std::uint64_t)>& noise) {
  std::vector<Row> rows;
  rows.reserve(size);
  for (std::uint64_t i = 0; i < size; ++i) {
    const auto x = static_cast<std::uint32_t>(0x3f000000 + (mix(~i) & 0x80ffffff));
    rows.push_back({.x = x, .y = harness::add_noise(x, noise(i)), .call = i / length, .index = i % length});
  }
  return rows;
}

Result judge_calls(std::span<const Row> rows) { return verify(to_bfloat16("hidden"), rows, {true, true}); }

TEST(Capture, DependenceIsFoundPastTheRowsThatThereIsRoomFor) {
  constexpr std::uint64_t size = 2'000'000;
  const Result right = judge_calls(hidden_rows(size, 1 << 16, [](auto i) { return mix(i); }));
  EXPECT_EQ(right.verdict, Verdict::pass);
  EXPECT_THAT(right.notes, IsEmpty());
  EXPECT_THAT(ids(judge_calls(hidden_rows(size, size, [](auto i) { return mix(i < 1'800'000 ? i : i & ~1ULL); }))),
              ElementsAre("lanes"));
  EXPECT_THAT(ids(judge_calls(hidden_rows(size, 1'400'000, [](auto i) { return mix(i % 1'400'000); }))),
              ElementsAre("streams"));
}

TEST(Capture, AFaultOfOneCallIsFoundWhereverItIs) {
  constexpr std::uint64_t length = 4096;
  for (const auto& [size, call] : {std::pair(1'000'000, 200U), std::pair(2'000'000, 470U)}) {
    const auto with = [&, size = size, call = call](const std::function<std::uint64_t(std::uint64_t)>& place) {
      return ids(
          judge_calls(hidden_rows(size, length, [&](auto i) { return mix(i / length == call ? place(i) : i); })));
    };
    EXPECT_THAT(with([](auto i) { return i & ~1ULL; }), ElementsAre("lanes")) << size;
    EXPECT_THAT(with([](auto i) { return i - length; }), ElementsAre("streams")) << size;
  }
}

TEST(Capture, ManyRowsPassInAnOrderThatTheirResultsChose) {
  std::vector<Row> rows = hidden_rows(2'000'000, 4096, [](auto i) { return mix(i); });
  std::ranges::stable_partition(rows, [](const Row& row) { return row.y == row.x >> 16; });
  EXPECT_EQ(judge_calls(rows).verdict, Verdict::pass);
}

TEST(Capture, AFaultOfAFewLateCallsIsFoundInShuffledRows) {
  const auto is_late = [](std::uint64_t i) { return i / 4096 >= 700 && i / 4096 < 704; };
  std::vector<Row> rows = hidden_rows(3'000'000, 4096, [&](auto i) { return mix(is_late(i) ? i & ~1ULL : i); });
  std::ranges::shuffle(rows, std::mt19937_64(1));
  EXPECT_THAT(ids(judge_calls(rows)), ElementsAre("lanes"));
}

TEST(Capture, CallsWithoutIndicesShowADrawThatTheyShare) {
  for (const std::uint64_t length : {2, 64, 5000}) {
    const auto with = [&](const std::function<std::uint64_t(std::uint64_t)>& noise) {
      std::vector<Row> rows = hidden_rows(300'000, length, noise);
      std::ranges::stable_partition(rows, [](const Row& row) { return row.y == row.x >> 16; });
      return verify(to_bfloat16("hidden"), rows, {.call = true});
    };
    const Result right = with([](auto i) { return mix(i); });
    EXPECT_EQ(right.verdict, Verdict::pass) << length;
    EXPECT_EQ(right.check("lanes").verdict, Verdict::not_applicable) << length;
    EXPECT_THAT(ids(with([&](auto i) { return mix(i / length); })), ElementsAre("lanes")) << length;
    EXPECT_THAT(ids(with([](auto i) { return mix(i) & 0x7fff; })), ElementsAre("probability", "mean-bias")) << length;
  }
}

TEST(Capture, RowsThatAreMissingOrThereTwiceHideNoDependence) {
  std::vector<Row> holed = hidden_rows(300'000, 300'000, [](auto i) { return mix(i % 65'536); });
  holed.erase(holed.begin() + 5);
  EXPECT_THAT(ids(judge_calls(holed)), ElementsAre("lanes"));

  const auto joined = [](std::vector<Row> rows, const std::vector<Row>& more) {
    rows.insert(rows.end(), more.begin(), more.end());
    return judge_calls(rows);
  };
  const std::vector<Row> right = hidden_rows(300'000, 4096, [](auto i) { return mix(i); });
  const std::vector<Row> shared = hidden_rows(300'000, 4096, [](auto i) { return mix(i / 2); });
  EXPECT_EQ(joined(right, right).verdict, Verdict::pass);
  EXPECT_THAT(ids(joined(shared, shared)), ElementsAre("lanes"));
  EXPECT_EQ(joined(right, shared).check("lanes").verdict, Verdict::inconclusive);
}

TEST(Capture, ACallIsJudgedAsItsRowsAre) {
  constexpr std::size_t size = 64;
  Scratch x(4, size);
  Scratch y(2, size);
  Scratch words(4, size);
  for (std::size_t i = 0; i < size; ++i) {
    x.column().set(i, 0x3f808000);
    words.column().set(i, i << 10);
    y.column().set(i, harness::add_noise(0x3f808000, i << 10));
  }
  const Call call{size, {x.column()}, {y.column()}, words.column()};
  const Options options{.contract = {.expect = FiniteRule{Rule::fastest, 16}, .layout = "low"}};
  EXPECT_EQ(verify(to_bfloat16("bits:16"), call, options).verdict, Verdict::pass);
  y.column().set(size - 1, 0x3f80);
  EXPECT_THAT(ids(verify(to_bfloat16("bits:16"), call, options)), ElementsAre("probability"));
}

TEST(Capture, OffsetsMustSplitCleanlyAndCountInFull) {
  const auto through = [](const std::function<std::uint64_t(const harness::Element&)>& place) {
    harness::ElementKernel kernel("seed+offset", [&](const harness::Element& one) {
      return harness::add_noise(one.x, mix(mix(mix(one.seed) + 1) + place(one)));
    });
    return through_plan(kernel, {.budget = 1 << 18});
  };
  EXPECT_THAT(ids(through([](const auto& one) { return one.call.offset + one.index; })), IsEmpty());
  EXPECT_THAT(ids(through([](const auto& one) { return mix(one.call.offset) + one.index; })), ElementsAre("batch"));
  EXPECT_THAT(ids(through([](const auto& one) { return (one.call.offset + one.index) & 0xffffffff; })),
              ElementsAre("streams"));
}

TEST(Capture, SlotsThatShareBitsFailLanes) {
  Signature signature = to_bfloat16("bits:32");
  signature.shape.lanes = 2;
  const auto through = [&](int shift, const Options& options) {
    std::vector<Row> all;
    make_plan(signature, options, [&](std::span<const Row> rows) { all.insert(all.end(), rows.begin(), rows.end()); });
    for (Row& row : all)
      row.y = harness::add_noise(static_cast<std::uint32_t>(row.x), row.word >> (row.index % 2 * shift));
    return verify(signature, all, plan_columns(signature), options);
  };
  EXPECT_EQ(through(16, {}).verdict, Verdict::pass);
  EXPECT_THAT(ids(through(0, {.budget = 1 << 16})), ElementsAre("lanes"));
  EXPECT_THAT(ids(through(15, {})), ElementsAre("lanes"));
  const Options declared{.contract = {.expect = FiniteRule{Rule::fastest, 16}, .layout = "low,high"}, .budget = 5000};
  EXPECT_EQ(through(16, declared).verdict, Verdict::pass);
  EXPECT_THAT(finding(through(15, declared), "probability").message, HasSubstr("slot 1"));
}

TEST(Capture, TheFlushIsTheOneThatTheRowsBearOut) {
  const Options options{.contract = {.flush = Flush::detect}};
  const Result result = through_plan(*harness::builtin("flush-after", "binary16", "e4m3", "bits:8"), options);
  EXPECT_THAT(result.contract, HasSubstr("flushing after rounding"));
  EXPECT_THAT(ids(result), IsEmpty());
}

TEST(Capture, RightKernelsFailNoMoreOftenThanAlpha) {
  int failures = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Options options{.alpha = 0.2, .seed = seed, .budget = 20'000};
    failures +=
        through_plan(*harness::builtin("skips-exact", "binary16", "e4m3", "seed"), options).verdict == Verdict::fail
            ? 1
            : 0;
  }
  EXPECT_LE(failures, 8);
}

}  // namespace
}  // namespace sraudit
