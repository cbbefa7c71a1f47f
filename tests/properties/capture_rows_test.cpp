// Groups, order and copies of a capture's rows.
#include <cmath>
#include <numbers>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/properties/capture.hpp>
#include "harness.hpp"

namespace sraudit {
namespace {

using harness::add_noise;
using harness::finding;
using harness::ids;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Rows = std::vector<Row>;
using Input = std::function<std::uint32_t(std::uint64_t)>;
/// The 16 bits that are added to a row's input. Its word is a fair draw.
using Noise = std::function<std::uint64_t(const Row&, std::uint64_t)>;

constexpr std::uint64_t size = 400'000;
constexpr std::uint64_t length = 4000;

std::uint64_t fair(const Row& row, std::uint64_t /*number*/) { return row.word; }

/// N(0, 0.02).
std::uint32_t weight(std::uint64_t i) {
  const auto uniform = [](std::uint64_t bits) { return (static_cast<double>(bits >> 11) + 1) * 0x1p-53; };
  return std::bit_cast<std::uint32_t>(static_cast<float>(0.02 * std::sqrt(-2 * std::log(uniform(mix(~i)))) *
                                                         std::cos(2 * std::numbers::pi * uniform(mix(mix(~i))))));
}
std::uint32_t constant(std::uint64_t /*i*/) { return 0x3f806000; }
std::uint32_t ramp(std::uint64_t i) { return static_cast<std::uint32_t>(0x3f800001 + 20 * i); }
/// About 200 rows of each input.
std::uint32_t coarse(std::uint64_t i) { return static_cast<std::uint32_t>(0x3f800800 + (mix(~i) & 0x803ff000)); }

Rows rows_of(const Input& input, const Noise& noise = fair, std::uint64_t count = size, std::uint64_t salt = 0) {
  Rows rows(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    Row& row = rows[i];
    row = {.x = input(i),
           .word = mix(mix(salt) + i + 1) & 0xffff,
           .seed = i / length + 7,
           .call = i / length,
           .index = i % length};
    row.y = add_noise(static_cast<std::uint32_t>(row.x), noise(row, i));
  }
  return rows;
}

/// Leaves out what the randomness and the columns do not have.
Result judge(Rows rows, const char* random = "hidden", RowColumns columns = {}, const Options& options = {}) {
  const Signature signature{parse_format("binary32"), parse_format("bfloat16"), Randomness::parse(random)};
  std::uint64_t line = 2;
  for (Row& row : rows) {
    row = {row.x,
           row.y,
           signature.randomness.has_words() ? row.word : 0,
           signature.randomness.has_seed() ? row.seed : 0,
           0,
           columns.call ? row.call : 0,
           columns.index ? row.index : 0,
           line++};
  }
  return verify(signature, rows, columns, options);
}

std::uint64_t kept(const Row& row) { return row.x >> 16 & 0x7f; }
std::uint64_t dropped(const Row& row) { return row.x & 0xffff; }
double value(std::uint64_t code) { return std::bit_cast<float>(static_cast<std::uint32_t>(code)); }
double error(const Row& row) { return value(row.y << 16) - value(row.x); }

/// The rows of a group never go up.
Noise truncating(const std::function<bool(const Row&, std::uint64_t)>& is_in) {
  return [=](const Row& row, std::uint64_t i) { return is_in(row, i) ? 0 : row.word; };
}

Noise shared_by(std::uint64_t rows) {
  return [=](const Row&, std::uint64_t i) { return mix(i / rows + 1); };
}

template <class Key>
Rows sorted(Rows rows, const Key& key) {
  std::ranges::stable_sort(rows, {}, key);
  return rows;
}

Rows shuffled(Rows rows) {
  for (std::size_t i = 1; i < rows.size(); ++i) std::swap(rows[i], rows[mix(3 * i) % (i + 1)]);
  return rows;
}

Rows repeated(const Rows& rows, int times, std::size_t first = 0) {
  Rows all = rows;
  for (int copy = 1; copy < times; ++copy)
    all.insert(all.end(), rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end());
  return all;
}

Rows stuttered(const Rows& rows, std::size_t times) {
  Rows all;
  for (const Row& row : rows) all.insert(all.end(), times, row);
  return all;
}

/// The results of a right kernel that is no plain rule on a field of the word.
Rows turned(Rows rows) {
  for (Row& row : rows) row.y = add_noise(static_cast<std::uint32_t>(row.x), row.word << 3 | row.word >> 13);
  return rows;
}

std::string cause(const Result& result, const char* check) {
  const std::vector<Finding>& findings = result.check(check).findings;
  return findings.empty() ? "no finding, but " + testing::PrintToString(ids(result)) : findings.front().message;
}

TEST(CaptureGroups, AGapThatNeverGoesUpIsNamedWithAnyRandomness) {
  const Noise noise = truncating([](const Row& row, auto) { return kept(row) == 0x3f; });
  const Rows rows = rows_of(weight, noise);
  for (const Result& result : {judge(rows), judge(rows, "seed", {true, true}), judge(rows, "bits:16"),
                               judge(sorted(rows, &Row::x)), judge(sorted(rows, &Row::y))}) {
    EXPECT_THAT(cause(result, "probability"), HasSubstr("where the kept fraction is 0x3f: off by about 0.49"));
    EXPECT_NE(result.check("lanes").verdict, Verdict::fail);
  }
}

TEST(CaptureGroups, AnEndGapWithItsNeighborsWidthIsNamed) {
  const Noise first = [](const Row& row, auto) { return kept(row) == 0 ? row.word | 0x8000 : row.word; };
  const Noise last = [](const Row& row, auto i) { return kept(row) == 0x7f && mix(5 * i) % 2 == 0 ? 0 : row.word; };
  EXPECT_THAT(cause(judge(rows_of(weight, first)), "probability"), HasSubstr("a binade's first gap"));
  EXPECT_THAT(cause(judge(rows_of(weight, last)), "probability"), HasSubstr("a binade's last gap"));
}

TEST(CaptureGroups, GroupsOfInputsAreNamed) {
  const auto exponent = [](const Row& row) { return static_cast<int>(row.x >> 23 & 0xff) - 127; };
  const std::vector<std::pair<Noise, std::string>> cases{
      {truncating([&](const Row& row, auto) { return kept(row) == 5 && exponent(row) == -8 && row.x >> 31 != 0; }),
       "kept fraction is 0x5 on negative inputs of source exponent -8"},
      {truncating([](const Row& row, auto) { return (row.x & 0xff) == 0xff; }), "code has 0xff in bits[7:0]"},
      {truncating([](const Row& row, auto) { return (row.x >> 8 & 0x1ff) == 0x180; }), "has 0x180 in bits[16:8]"},
      // These errors cancel: within a gap, between the signs, and between the values of a bit.
      {[](const Row& row, auto) { return kept(row) == 9 ? 0x8000 : row.word; }, "kept fraction is 0x9 with prob"},
      {[](const Row& row, auto) { return kept(row) == 9 ? (row.x >> 31) * 0xffff : row.word; }, "is 0x9 on"},
      {[](const Row& row, auto) { return (row.word & 0xf000) | (row.x >> 2 & 1) * 0xfff; }, "in bits[2:2]"},
      {[](const Row& row, auto) { return (row.word & 0xf000) | (kept(row) >> 3 & 1) * 0xfff; }, "in bits[3:3]"}};
  for (const auto& [noise, name] : cases)
    EXPECT_THAT(cause(judge(rows_of(weight, noise)), "probability"), HasSubstr(name));
}

TEST(CaptureGroups, GroupsOfPlacesAreNamed) {
  const Rows stretch = rows_of(weight, truncating([](const Row&, auto i) { return i >= 300'000 && i < 301'000; }));
  const Rows column = rows_of(weight, truncating([](const Row&, auto i) { return i % 1000 == 77; }));
  const Rows call = rows_of(weight, truncating([](const Row& row, auto) { return row.call == 35; }));
  for (const char* random : {"hidden", "bits:16"}) {
    EXPECT_THAT(cause(judge(stretch, random), "probability"),
                testing::ContainsRegex("where the line is from (299|300)"))
        << random;
    EXPECT_THAT(cause(judge(column, random), "probability"), HasSubstr("is 77 modulo 1000")) << random;
    EXPECT_THAT(cause(judge(shuffled(call), random, {.call = true}), "probability"), HasSubstr("the call is 35"));
  }
  EXPECT_THAT(cause(judge(call, "seed", {.index = true}), "probability"), HasSubstr("the seed is 0x2a"));
}

TEST(CaptureGroups, WordsInAnOrderOfTheirOwnConvictNoRightKernel) {
  Rows counted = rows_of(weight);
  for (std::size_t i = 0; i < size; ++i) counted[i].word = i & 0xffff;
  Rows shared = rows_of(weight);
  for (std::size_t i = 0; i < size; ++i) shared[i].word = shared[i / 8 * 8].word;
  EXPECT_EQ(judge(turned(rows_of(weight)), "bits:16").verdict, Verdict::pass);
  for (const Rows& rows : {counted, shared, sorted(rows_of(weight), &Row::word)})
    EXPECT_NE(judge(turned(rows), "bits:16").verdict, Verdict::fail);
  EXPECT_NE(judge(repeated(turned(rows_of(weight, fair, 250'000)), 4), "bits:16").verdict, Verdict::fail);
}

TEST(CaptureOrder, RowsThatShareDrawsFailLanesWithoutAnIndex) {
  for (const Input& input : std::vector<Input>{weight, constant, ramp, coarse}) {
    for (const std::uint64_t rows : {2, 8, 1000}) {
      const Result result = judge(rows_of(input, shared_by(rows), 100'000));
      EXPECT_THAT(ids(result), ElementsAre("lanes")) << rows << " " << input(1) << result.check("probability").summary;
    }
  }
  EXPECT_THAT(ids(judge(rows_of(weight, shared_by(8)), "hidden", {.call = true})), ElementsAre("lanes"));
  EXPECT_THAT(ids(judge(rows_of(weight, shared_by(8)), "hidden", {.index = true})), ElementsAre("lanes"));
  const Noise late = [](const Row& row, auto i) { return i < 900'000 ? row.word : mix(i / 2); };
  EXPECT_THAT(cause(judge(rows_of(weight, late, 950'000)), "lanes"), HasSubstr("rows 1 apart in the capture"));
}

TEST(CaptureOrder, AWrongProbabilityOnInputsInOrderIsNoDependence) {
  const Input slow = [](std::uint64_t i) { return static_cast<std::uint32_t>(0x3f800001 + i / 2); };
  for (const Noise& noise :
       std::vector<Noise>{[](const Row&, auto) { return 0x8000; }, [](const Row&, auto) { return 0; },
                          [](const Row& row, auto) { return row.word & 0xe000; }}) {
    const Result result = judge(rows_of(slow, noise, 300'000));
    EXPECT_THAT(ids(result), Contains("probability"));
    EXPECT_NE(result.check("lanes").verdict, Verdict::fail);
  }
}

TEST(CaptureOrder, AnOrderThatTheResultsChoseConvictsNoRightKernel) {
  const std::vector<std::function<std::pair<double, double>(const Row&)>> keys{
      [](const Row& row) { return std::pair(row.y, 0); },
      [](const Row& row) { return std::pair(row.x, row.y); },
      [](const Row& row) { return std::pair(-value(row.y << 16), value(row.x)); },
      [](const Row& row) { return std::pair(error(row), 0); },
      [](const Row& row) { return std::pair(std::abs(error(row) / value(row.x)), 0); },
      [](const Row& row) { return std::pair(row.y == row.x >> 16, 0); },
      [](const Row& row) { return std::pair(row.call, error(row) > 0); },
      [](const Row& row) { return std::pair(row.call * length + row.index / 40, row.y); },
      [](const Row& row) { return std::pair(mix(row.x) >> 12, std::abs(error(row))); },
      [](const Row& row) { return std::pair(mix(row.y) >> 12, row.x); }};
  for (const Input& input : std::vector<Input>{weight, constant, ramp, coarse}) {
    const Rows rows = rows_of(input, fair, 60'000);
    for (const auto& key : keys) {
      const Result result = judge(sorted(rows, key));
      EXPECT_THAT(ids(result), testing::IsEmpty()) << input(1) << " key " << &key - keys.data();
      EXPECT_THAT(result.check("probability").summary, testing::Not(HasSubstr("repeat")))
          << input(1) << " key " << &key - keys.data();
    }
  }
  const Result result = judge(sorted(rows_of(weight), &Row::y));
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_THAT(result.notes, Contains(HasSubstr("follows their results")));
}

TEST(CaptureRepeats, CopiesAreNamedAndNeitherPassNorFail) {
  for (const Input& input : std::vector<Input>{weight, coarse}) {
    const Rows rows = rows_of(input, fair, 30'000);
    int number = 0;
    for (const Rows& copies : {repeated(rows, 8), repeated(rows, 2), shuffled(repeated(rows, 8)), stuttered(rows, 8),
                               sorted(repeated(rows, 3), &Row::y), repeated(rows, 40, 28'000)}) {
      const Result result = judge(copies);
      EXPECT_EQ(result.verdict, Verdict::inconclusive) << input(1) << " " << number << cause(result, "probability");
      EXPECT_THAT(result.check("probability").summary, HasSubstr("the rows repeat")) << input(1) << " " << number;
      ++number;
    }
  }
  const Rows rows = rows_of(weight, fair, 30'000);
  for (const Result& result :
       {judge(repeated(rows, 8)), judge(repeated(rows, 8), "hidden", {.call = true}),
        judge(repeated(rows, 8), "hidden", {.index = true}), judge(repeated(rows_of(constant, fair, 30'000), 8))})
    EXPECT_THAT(result.check("probability").summary, HasSubstr("the rows repeat, about 8 times"));
  EXPECT_EQ(judge(shuffled(repeated(rows, 20, 29'000))).verdict, Verdict::inconclusive);
}

TEST(CaptureRepeats, CopiesHideNoWrongProbability) {
  const Noise nearest = [](const Row&, auto) { return 0x8000; };
  const Noise to_odd = [](const Row& row, auto) { return kept(row) % 2 == 0 ? 0xffff : 0; };
  const Noise gap = truncating([](const Row& row, auto) { return kept(row) == 0x3f; });
  for (const Rows& rows : {repeated(rows_of(weight, gap, 50'000), 8), rows_of(coarse, nearest), rows_of(coarse, to_odd),
                           rows_of(coarse, gap), rows_of(constant, nearest)})
    EXPECT_THAT(ids(judge(rows)), Contains("probability"));
}

TEST(CaptureDependence, RowsThatStayIndependentStillConvict) {
  // Eight elements share a draw, and each call has the draws of the last.
  const Input input = [](std::uint64_t i) { return i / length % 2 == 0 ? 0x3f808000 : 0x3f80c000; };
  const Noise shared = [](const Row& row, auto) { return mix(row.index / 8 + 1); };
  const Noise wrong = [&](const Row& row, auto i) { return dropped(row) == 0xc000 ? 0 : shared(row, i); };
  EXPECT_THAT(ids(judge(rows_of(input, wrong), "hidden", {true, true})), testing::SizeIs(2));
  EXPECT_THAT(cause(judge(rows_of(input, wrong), "hidden", {true, true}), "probability"), HasSubstr("share no draws"));
  for (const std::uint64_t draws : {7, 31, 100, 500}) {
    const Noise few = [=](const Row& row, auto) { return mix(row.index / 8 % draws + 1); };
    EXPECT_NE(judge(rows_of(weight, few), "hidden", {true, true}).check("probability").verdict, Verdict::fail) << draws;
  }
  EXPECT_NE(judge(rows_of(input, shared), "hidden", {true, true}).check("probability").verdict, Verdict::fail);
}

TEST(CaptureDependence, RowsOfOneBinadeThatShareADrawFailWhereverTheyLie) {
  const Input wide = [](std::uint64_t i) { return static_cast<std::uint32_t>(0x08000000 + mix(~i) % 0x70000000); };
  const Noise noise = [](const Row& row, auto) { return row.x >> 23 == 100 ? mix(row.call + 1) : row.word; };
  for (const bool has_index : {true, false}) {
    EXPECT_THAT(cause(judge(rows_of(wide, noise), "hidden", {.call = true, .index = has_index}), "lanes"),
                HasSubstr("one binade"));
    EXPECT_EQ(judge(rows_of(wide), "hidden", {.call = true, .index = has_index}).verdict, Verdict::pass);
  }
}

TEST(CaptureGroups, RoundingToNearestIsNamed) {
  const Noise nearest = [](const Row& row, auto) { return 0x7fff + (kept(row) & 1); };
  EXPECT_EQ(finding(judge(rows_of(weight, nearest)), "probability").cause, "deterministic");
}

TEST(CaptureDependence, TwoOfThirtyTwoSlotsThatShareADrawAreNamed) {
  Signature signature{parse_format("binary32"), parse_format("bfloat16"), Randomness::parse("bits:64")};
  signature.shape.lanes = 32;
  Rows rows(32 * std::size_t{8000});
  for (std::uint64_t i = 0; i < rows.size(); ++i) {
    const std::uint64_t word = mix(i / 32 + 1);
    rows[i] = {
        .x = weight(i), .y = add_noise(weight(i), mix(word + (i % 32 == 29 ? 5 : i % 32))), .word = word, .index = i};
  }
  const Result result = verify(signature, rows, {.index = true});
  EXPECT_THAT(ids(result), ElementsAre("lanes"));
  EXPECT_THAT(cause(result, "lanes"), HasSubstr("slots 5 and 29"));
}

TEST(CaptureGroups, RightKernelsFailNoMoreOftenThanAlpha) {
  constexpr int runs = 16;
  for (const char* random : {"hidden", "seed", "bits:16"}) {
    const bool has_seed = random[0] == 's';
    int failures = 0;
    for (int salt = 1; salt <= runs; ++salt) {
      const Rows rows = turned(rows_of(salt % 2 == 0 ? weight : coarse, fair, 10'000, salt));
      failures += judge(rows, random, {has_seed, has_seed}, {.alpha = 0.25}).verdict == Verdict::fail ? 1 : 0;
    }
    EXPECT_LE(failures, runs / 4) << random;
  }
}

}  // namespace
}  // namespace sraudit
