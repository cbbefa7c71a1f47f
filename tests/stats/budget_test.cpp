#include <sraudit/stats/budget.hpp>

#include <gtest/gtest.h>
#include <cmath>
#include <stdexcept>

namespace sraudit::stats {
namespace {

TEST(FalseAlarmBudget, GivesTheFirstTestAHalfAndTheSecondASixth) {
  FalseAlarmBudget budget(0.06);
  EXPECT_EQ(budget.spent(), 0);
  EXPECT_DOUBLE_EQ(budget.spend(), std::log(0.03));
  EXPECT_DOUBLE_EQ(budget.spend(), std::log(0.01));
  EXPECT_EQ(budget.tests(), 2U);
}

TEST(FalseAlarmBudget, NeverSpendsAllOfAlpha) {
  FalseAlarmBudget budget(1e-6);
  double sum = 0;
  for (int i = 0; i < 100000; ++i) sum += std::exp(budget.spend());
  EXPECT_LT(sum, 1e-6);
  EXPECT_NEAR(budget.spent(), sum, 1e-16);
}

TEST(FalseAlarmBudget, RefusesAnAlphaOutsideTheOpenUnitInterval) {
  for (const double alpha : {0.0, 1.0, -14.0, std::nan("")}) {
    EXPECT_THROW(FalseAlarmBudget{alpha}, std::invalid_argument);
  }
}

}  // namespace
}  // namespace sraudit::stats
