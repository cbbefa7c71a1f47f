#include <sraudit/stats/model.hpp>

#include <gtest/gtest.h>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace sraudit::stats {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;
using Strings = std::vector<std::string>;

std::string refusal(std::string_view p, std::uint64_t n) {
  try {
    trial_model(p, n);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "accepted";
}

TEST(TrialModel, DescribesTheUpwardFraction) {
  const TrialModel model = trial_model("1/4", 100);
  EXPECT_EQ(model.mean, "1/4");
  EXPECT_EQ(model.variance, "3/1600");
  EXPECT_NEAR(model.berry_esseen.value(), 0.4748 * 0.625 / std::sqrt(18.75), 1e-15);
}

TEST(TrialModel, ReadsDecimalDigitsAndReduces) {
  EXPECT_EQ(trial_model("010/20", 2).pmf, (Strings{"1/4", "1/2", "1/4"}));
}

TEST(TrialModel, PmfMatchesTheDefinitionInLowestTerms) {
  const std::vector<std::pair<Integer, Integer>> fractions{
      {1, 2}, {1, 4}, {3, 10}, {5, 7}, {209, 210}, {Integer("1234567890123456789012347"), pow(Integer(6), 40)}};
  for (const auto& [up, total] : fractions) {
    for (const unsigned n : {1U, 2U, 12U, 64U}) {
      const TrialModel model = trial_model(up.str() + '/' + total.str(), n);
      ASSERT_EQ(model.pmf.size(), n + 1);
      const Integer denominator = pow(total, n);
      Integer ways = 1;
      for (unsigned k = 0; k <= n; ++k) {
        const Integer numerator = ways * pow(up, k) * pow(total - up, n - k);
        const Integer common = gcd(numerator, denominator);
        EXPECT_EQ(model.pmf[k], (numerator / common).str() + '/' + (denominator / common).str());
        const double mass = std::ldexp(static_cast<double>((numerator << 1000) / denominator), -1000);
        EXPECT_NEAR(model.probability[k], mass, 1e-15 * mass + 1e-300);
        ways = ways * (n - k) / (k + 1);
      }
    }
  }
}

TEST(TrialModel, ACertainOutcomeIsAPointMassWithNoBound) {
  EXPECT_EQ(trial_model("0", 2).pmf, (Strings{"1", "0", "0"}));
  const TrialModel model = trial_model("3/3", 2);
  EXPECT_EQ(model.mean, "1");
  EXPECT_EQ(model.variance, "0");
  EXPECT_EQ(model.pmf, (Strings{"0", "0", "1"}));
  EXPECT_EQ(model.normal, (std::vector<double>{0, 0, 1}));
  EXPECT_FALSE(model.berry_esseen || model.cdf_distance);
}

TEST(TrialModel, OneFairTrialHasClosedForms) {
  const TrialModel model = trial_model("1/2", 1);
  EXPECT_NEAR(model.cdf_distance.value(), std::erf(1 / std::numbers::sqrt2) / 2, 1e-15);
  EXPECT_NEAR(model.normal[1], std::erf(std::numbers::sqrt2) / 2, 1e-15);
}

TEST(TrialModel, StaysWithinTheBerryEsseenBound) {
  for (const char* p : {"1/2", "2/5", "1/1000", "99/100"}) {
    for (const std::uint64_t n : {1, 7, 300}) {
      const TrialModel model = trial_model(p, n);
      EXPECT_LE(model.cdf_distance.value(), model.berry_esseen.value());
    }
  }
}

TEST(TrialModel, MassesSumToOneWhenTheEndsUnderflow) {
  const TrialModel model = trial_model("3/10", 2500);
  EXPECT_EQ(model.probability.front(), 0);
  EXPECT_NEAR(std::reduce(model.probability.begin(), model.probability.end()), 1, 1e-14);
  EXPECT_NEAR(std::reduce(model.normal.begin(), model.normal.end()), 1, 1e-14);
}

TEST(TrialModel, SaysWhatToChange) {
  for (const char* p : {"", "0.25", "-1/4", "1/", "1/2/3", "0x1/2"}) {
    EXPECT_EQ(refusal(p, 1), "write p as a fraction of decimal integers, such as 1/4");
  }
  EXPECT_EQ(refusal("5/4", 1), "p must lie between 0 and 1, with a denominator above 0");
  EXPECT_EQ(refusal("0/0", 1), "p must lie between 0 and 1, with a denominator above 0");
  EXPECT_EQ(refusal("1/" + std::string(2001, '9'), 1), "write p with at most 2000 digits in each integer");
  EXPECT_EQ(refusal("1/4", 0), "n must lie between 1 and 1000000");
  EXPECT_EQ(refusal("1/4", 100000),
            "the exact pmf would pass 250 MB: use n <= 15373, or a p with a smaller denominator");
}

}  // namespace
}  // namespace sraudit::stats
