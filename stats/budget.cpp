#include <sraudit/stats/budget.hpp>

#include <cmath>
#include <stdexcept>

namespace sraudit::stats {

FalseAlarmBudget::FalseAlarmBudget(double alpha) : alpha_(alpha) {
  if (std::isnan(alpha) || alpha <= 0 || alpha >= 1) {
    throw std::invalid_argument("alpha must lie strictly between 0 and 1");
  }
}

double FalseAlarmBudget::spend() {
  const auto k = static_cast<double>(++tests_);
  return std::log(alpha_) - std::log(k * (k + 1));
}

double FalseAlarmBudget::spent() const {
  const auto k = static_cast<double>(tests_);
  return alpha_ * (k / (k + 1));
}

std::uint64_t FalseAlarmBudget::tests() const { return tests_; }

}  // namespace sraudit::stats
