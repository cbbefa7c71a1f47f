#include <sraudit/oracle/exact.hpp>

#include <gtest/gtest.h>
#include <cmath>
#include <random>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit {
namespace {

const Format& binary64() {
  static const Format format = parse_format("binary64");
  return format;
}

Exact exact(double value) { return Exact::of(binary64(), std::bit_cast<Code>(value)); }

/// Significands that end in zeros or ones, at exponents near each other and far apart.
double any_value(std::mt19937_64& random) {
  const std::uint64_t run = low_mask(static_cast<int>(random() % 53));
  const std::uint64_t bits = random() % 2 == 0 ? random() | run : random() & ~run;
  const auto exponent = static_cast<int>(random() % (random() % 2 == 0 ? 4 : 300));
  return std::ldexp(static_cast<double>((bits & low_mask(52)) | std::uint64_t{1} << 52), -exponent) *
         (random() % 2 == 0 ? 1 : -1);
}

/// The gap and the first 64 bits of the position must be right, and the rest must be zero only if it is.
void expect_placed(const Exact& result, const Rational& truth) {
  ASSERT_EQ(result.is_zero(), truth == 0);
  if (truth == 0) return;
  const auto [floor, position] = Place::of(result, binary64());
  const Rational below = binary64().magnitude(static_cast<Rank>(floor));
  const Rational v = (truth.abs() - below) / (binary64().magnitude(static_cast<Rank>(floor) + 1) - below);
  EXPECT_EQ(result.negative, truth < 0);
  ASSERT_TRUE(v >= 0 && v < 1) << truth;
  EXPECT_TRUE(up_count<Wide>(Rule::sticky, 65, position, Place::bits) == (FiniteRule{Rule::sticky, 65}.count(v)))
      << truth;
}

TEST(Exact, AgreesWithRationalArithmetic) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int turn = 0; turn < 2000; ++turn) {
    const Exact a = exact(any_value(random));
    const Exact b = exact(any_value(random));
    const Exact c = exact(turn % 2 == 0 ? any_value(random) : -a.to_double() * b.to_double());
    expect_placed(sum(a, b), a.rational() + b.rational());
    expect_placed(quotient(a, b), a.rational() / b.rational());
    expect_placed(sum(product(a, b), c), a.rational() * b.rational() + c.rational());
  }
}

TEST(Exact, RootsAreBracketedBySquares) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int turn = 0; turn < 500; ++turn) {
    const Exact x = exact(std::abs(any_value(random)));
    const Exact root = square_root(x);
    const Rational last = Rational::power_of_two(root.exponent);
    EXPECT_LT((root.rational() - last) * (root.rational() - last), x.rational());
    EXPECT_GT((root.rational() + last) * (root.rational() + last), x.rational());
  }
  EXPECT_EQ(square_root(exact(2.25)), exact(1.5));
}

TEST(Exact, SpecialValuesFollowIeee754) {
  const std::array values{0.0, -0.0, 1.0, -4.0, HUGE_VAL, -HUGE_VAL, std::nan("")};
  const auto expect_same = [](const Exact& result, double wanted) {
    EXPECT_TRUE(std::isnan(wanted) ? result.kind == Class::nan : result == exact(wanted)) << wanted;
  };
  for (const double a : values) {
    expect_same(square_root(exact(a)), std::sqrt(a));
    for (const double b : values) {
      expect_same(sum(exact(a), exact(b)), a + b);
      expect_same(product(exact(a), exact(b)), a * b);
      expect_same(quotient(exact(a), exact(b)), a / b);
    }
  }
}

TEST(Exact, RoundsToAFormatAsTheProcessorDoes) {
  const Format binary32 = parse_format("binary32");
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int turn = 0; turn < 2000; ++turn) {
    const double value = any_value(random);
    EXPECT_EQ(code_near(exact(value), binary32), std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  }
  EXPECT_EQ(rounded(exact(0x1.ffffffp127), binary32, Rule::even).kind, Class::infinite);
}

}  // namespace
}  // namespace sraudit
