#include <gmock/gmock.h>
#include <cmath>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/sraudit.hpp>

namespace sraudit {
namespace {

using testing::HasSubstr;
using Floats = std::vector<float>;

double uniform(std::uint64_t seed, std::uint64_t index) {
  return static_cast<double>(mix(mix(seed) + index)) * 0x1p-64;
}

Floats some_floats(std::uint64_t seed) {
  Floats values(64);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(8 * uniform(seed, i) - 4);
  return values;
}

double exact_dot(const Floats& a, const Floats& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

/// The second factor's draws begin `apart` after the first's.
auto quantised_dot(std::size_t apart) {
  return [=](const Floats& a, const Floats& b, std::uint32_t seed) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i)
      sum += std::floor(a[i] + uniform(seed, i)) * std::floor(b[i] + uniform(seed, i + apart));
    return sum;
  };
}

const Finding& finding_of(const Result& result) { return result.check("mean-bias").findings.at(0); }

TEST(Unbiased, AProductNeedsDrawsOfItsOwnForEachFactor) {
  const Floats a = some_floats(1);
  const Floats b = some_floats(2);
  const Result right = audit_unbiased(quantised_dot(64), exact_dot, a, b);
  EXPECT_EQ(right.verdict, Verdict::pass);
  EXPECT_EQ(std::ranges::count(right.facts, "scales", &Fact::id), 2);
  EXPECT_EQ(to_json(result_from_json(to_json(right))), to_json(right));
  EXPECT_EQ(finding_of(audit_unbiased({.seed = 2}, quantised_dot(0), exact_dot, a, b)).cause, "biased-mean");
}

TEST(Unbiased, OtherInputsArePassedOnAndWhatIsThrownIsTold) {
  const auto scaled = [](const Floats& x, int factor) {
    Floats y = x;
    for (float& one : y) one *= static_cast<float>(factor);
    return y;
  };
  const auto nearest = [&](const Floats& x, int factor) {
    Floats y = scaled(x, factor);
    for (float& one : y) one = std::round(one);
    return y;
  };
  EXPECT_EQ(finding_of(audit_unbiased(nearest, scaled, some_floats(1), 3)).cause, "deterministic");
  const auto throwing = [](const Floats& x, int place) { return x.at(place); };
  EXPECT_THAT([&] { audit_unbiased(throwing, throwing, some_floats(1), 64); },
              testing::ThrowsMessage<InputError>(HasSubstr("the reference throws")));
}

/// Triangular dither to int8, which is off by `bias` for inputs from `low` to twice that.
auto dither(double bias = 0, double low = 1) {
  return [=](float x, std::uint32_t seed, std::size_t i) {
    const double noise = uniform(seed, 2 * i) - uniform(seed, 2 * i + 1) + (x >= low && x < 2 * low ? bias : 0);
    return static_cast<std::int8_t>(std::isnan(x) ? 0 : std::clamp(std::round(x + noise), -128.0, 127.0));
  };
}

TEST(ExpectUnbiased, DitherPassesOnlyAsAMean) {
  EXPECT_EQ(audit(dither(), "f32", "int8", "seed", "--effort quick").verdict, Verdict::fail);
  const Result result = audit(dither(), "f32", "int8", "seed", "--effort quick --expect unbiased");
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_THAT(to_text(result), HasSubstr("ends of the range"));
  EXPECT_LT(result.ruled_out.at(0).bias, 0.01);
}

TEST(ExpectUnbiased, ABiasInOneBinadeIsPlacedAndLeftOutByARange) {
  const Result result = audit(dither(0.05, 8), "f32", "int8", "seed", "--effort quick --expect unbiased");
  EXPECT_THAT(finding_of(result).message, HasSubstr("binade of 2^3"));
  EXPECT_EQ(audit(dither(0.05, 8), "f32", "int8", "seed", "--effort quick --expect unbiased --range :7").verdict,
            Verdict::pass);
}

TEST(ExpectUnbiased, TheToleranceIsThatOfTheMean) {
  const std::string flags = "--effort quick --expect unbiased --tolerance ";
  EXPECT_EQ(audit(dither(0.05, 8), "f32", "int8", "seed", flags + "2^-3").verdict, Verdict::pass);
  EXPECT_EQ(audit(dither(0.05, 8), "f32", "int8", "seed", flags + "2^-7").verdict, Verdict::fail);
}

TEST(ExpectUnbiased, FewBitsAreABiasOfAnOperationToo) {
  const auto add = [](std::uint32_t mask) {
    return [=](float x, float x2, std::uint32_t word) {
      const auto code = std::bit_cast<std::uint64_t>(static_cast<double>(x) + x2) + (std::uint64_t{word & mask} << 13);
      return static_cast<float>(std::bit_cast<double>(code >> 45 << 45));
    };
  };
  constexpr auto flags = "--op add --effort quick --expect unbiased --result-range 2^-100:2^100";
  EXPECT_EQ(audit(add(0xffffffff), "f32", "bf16", "bits:32", flags).verdict, Verdict::pass);
  EXPECT_THAT(finding_of(audit(add(0xf0000000), "f32", "bf16", "bits:32", flags)).message, HasSubstr("toward zero"));
}

TEST(ExpectUnbiased, RefusesWhatSpeaksOfSingleResults) {
  EXPECT_THROW(audit(dither(), "f32", "int8", "seed", "--expect unbiased --overflow saturate"), NoEffect);
}

TEST(Matters, SaysWhenABiasOutgrowsTheNoise) {
  const auto with_bits = [](float x, std::uint32_t word) {
    return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(x) + (word << 13)) >> 16);
  };
  // A mean bias of 1/16 of a gap takes 16^2 / 6 steps.
  EXPECT_THAT(audit(with_bits, "f32", "bf16", "bits:3", "--effort quick --range 1:100").matters,
              HasSubstr("after 43 steps"));
}

}  // namespace
}  // namespace sraudit
