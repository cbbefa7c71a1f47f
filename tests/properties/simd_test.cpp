#include <sraudit/properties/run/simd.hpp>

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sraudit/properties/run/prober.hpp>
#include <sraudit/properties/run/scratch.hpp>

namespace sraudit {
namespace {

void check_against_plain_loops(int width, std::size_t size, Random& random) {
  const std::uint64_t mask = low_mask(8 * width);
  std::array arrays{Scratch(width, size + 1), Scratch(width, size), Scratch(width, size), Scratch(width, size)};
  const Column y = arrays[0].column();
  const Column down = arrays[1].column();
  const Column up = arrays[2].column();
  const Column counts = arrays[3].column();
  const std::uint64_t first = random.next();
  simd::fill(down, size, first, 3);
  simd::fill(up, size, first + 1, 3);
  simd::fill(counts, size, 7);
  std::vector<bool> went_up(size);
  for (std::size_t i = 0; i < size; ++i) {
    ASSERT_EQ(down.get(i), (first + 3 * i) & mask);
    went_up[i] = random.below(2) == 1;
    y.set(i, (went_up[i] ? up : down).get(i));
  }
  EXPECT_TRUE(simd::all_match(y, down, size, 0, 1));
  EXPECT_EQ(simd::all_match(y, down, size, 0, 0), std::ranges::count(went_up, true) == 0);
  EXPECT_TRUE(simd::tally(y, up, down, counts, size));

  std::vector<std::uint64_t> bits(size / 64 + 1);
  simd::mark(counts, size, 8, bits.data());
  for (std::size_t i = 0; i < size; ++i) ASSERT_EQ((bits[i / 64] >> i % 64 & 1) != 0, went_up[i]);
  EXPECT_EQ(simd::count(counts, size, 8), std::ranges::count(went_up, true));

  const std::size_t odd_one = random.below(size);
  for (const int limit_width : {2, 4}) {
    Scratch limits(limit_width, size);
    const std::uint64_t value = low_mask(8 * limit_width) - 9;
    for (std::size_t i = 0; i < size; ++i) limits.column().set(i, went_up[i] ? random.below(value) : value + i % 9);
    EXPECT_TRUE(simd::all_chosen(y, up, down, limits.column(), value, size));
    limits.column().set(odd_one, went_up[odd_one] ? value : value - 1);
    EXPECT_FALSE(simd::all_chosen(y, up, down, limits.column(), value, size));
  }
  y.set(odd_one, down.get(odd_one) + 2);
  EXPECT_FALSE(simd::all_match(y, down, size, 0, 1));
  EXPECT_FALSE(simd::tally(y, up, down, counts, size));
  simd::fill(y, size, 5);
  y.set(odd_one + 1, 6);
  EXPECT_EQ(simd::run_length(y, size), odd_one + 1);
}

TEST(Simd, EveryInstructionSetAgreesWithPlainLoops) {
  Random random(0);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int width : {1, 2, 4, 8}) {
      for (std::size_t size = 1; size < 400; size += 1 + size / 16) {
        SCOPED_TRACE(testing::Message() << hwy::TargetName(target) << ", " << size << " of " << width << " bytes");
        check_against_plain_loops(width, size, random);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace sraudit
