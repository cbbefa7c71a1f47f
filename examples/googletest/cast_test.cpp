#include <gmock/gmock.h>
#include <bit>
#include <cmath>
#include <random>
#include <sraudit/sraudit.hpp>

namespace {

std::uint16_t to_bf16(float x, std::uint32_t word) {
  const auto code = std::bit_cast<std::uint32_t>(x);
  return static_cast<std::uint16_t>((std::isnan(x) ? code | 0x400000 : code + (word & 0xffff)) >> 16);
}

void to_bf16_seeded(std::span<const float> x, std::uint64_t seed, std::span<std::uint16_t> y) {
  std::mt19937_64 generator(seed);
  for (std::size_t i = 0; i < x.size(); ++i) y[i] = to_bf16(x[i], static_cast<std::uint32_t>(generator()));
}

TEST(Cast, IsStochasticRounding) { EXPECT_SR_CONFORMS(to_bf16, "binary32", "bfloat16", "bits:16"); }

TEST(Cast, IsStochasticRoundingBehindASeed) {
  EXPECT_SR_CONFORMS(to_bf16_seeded, "binary32", "bfloat16", "seed:64", {.effort = sraudit::Effort::quick});
}

TEST(Cast, IsBiasedWithEightBits) {
  const auto cheap = [](float x, std::uint32_t word) { return to_bf16(x, word << 8); };
  EXPECT_THAT(sraudit::audit(cheap, "binary32", "bfloat16", "bits:8"),
              testing::AllOf(sraudit::FailsCheck("mean-bias"), sraudit::BehavesAs("fastest", 8)));
}

}  // namespace
