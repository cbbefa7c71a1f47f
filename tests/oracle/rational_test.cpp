#include <sraudit/oracle/rational.hpp>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

TEST(Rational, ReadsEveryWayOfWritingANumberExactly) {
  for (const char* text : {"5.25", "21/4", "0x1.5p2", "0X1.5P+2", "525e-2", " +5.250 ", "005.25", "10.5/2", "21/2^2"}) {
    EXPECT_EQ(Rational::parse(text), Rational(21, 4)) << text;
  }
  EXPECT_EQ(Rational::parse("0.1"), Rational(1, 10));
  EXPECT_EQ(Rational::parse("010"), 10);
  EXPECT_EQ(Rational::parse("-2^-16"), Rational(-1, 65536));
  EXPECT_EQ(Rational::parse("\u22121/3"), Rational(-1, 3));
}

TEST(Rational, RefusesWhatIsNotAFiniteNumber) {
  for (const char* text :
       {"", "-", ".", "1/0", "1/", "nan", "inf", "1e", "1.2.3", "5,25", "--1", "1e--2", "0x10", "2^"}) {
    EXPECT_THROW(Rational::parse(text), InputError) << text;
  }
}

TEST(Rational, RefusesHugeNumbersBeforeComputingThem) {
  EXPECT_THAT([] { Rational::parse("1e999999999"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("within +-100000")));
  EXPECT_THROW(Rational::parse(std::string(30'000, '7')), InputError);
}

TEST(Rational, PrintsShortAndExact) {
  EXPECT_EQ(Rational(42, 8).fraction(), "21/4");
  EXPECT_EQ(Rational(0, 8).fraction(), "0");
  EXPECT_EQ(Rational(-1, 64).text(), "-0.015625");
  EXPECT_EQ(Rational::dyadic(3, -71).text(), "0x1.8p-70");
  EXPECT_EQ(Rational::power_of_two(127).text(), "0x1p127");
  EXPECT_EQ(Rational(1, 3).text(), "1/3");
}

RC_GTEST_PROP(Rational, TextReadsBackAsTheSameNumber, (std::int64_t significand, std::int8_t exponent)) {
  const Rational x = Rational::dyadic(significand, exponent);
  RC_ASSERT(Rational::parse(x.text()) == x);
  RC_ASSERT(Rational::parse((x / 3).fraction()) == x / 3);
}

RC_GTEST_PROP(Rational, FloorsBracketTheNumber, (std::int32_t numerator, std::uint16_t denominator)) {
  RC_PRE(numerator != 0);
  const Rational x(numerator, denominator + 1);
  RC_ASSERT(Rational::dyadic(x.floor(), 0) <= x);
  RC_ASSERT(x < Rational::dyadic(x.floor() + 1, 0));
  RC_ASSERT(Rational::power_of_two(x.floor_log2()) <= x.abs());
  RC_ASSERT(x.abs() < Rational::power_of_two(x.floor_log2() + 1));
}

}  // namespace
}  // namespace sraudit
