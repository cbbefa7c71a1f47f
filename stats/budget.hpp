#pragma once

#include <cstdint>

namespace sraudit::stats {

/// Shares one false-alarm probability among tests whose number is not known in advance. The k-th test gets
/// alpha / (k (k + 1)); these sum to alpha, so the tests may be chosen adaptively as long as each uses fresh draws.
class FalseAlarmBudget {
 public:
  /// Throws std::invalid_argument unless 0 < alpha < 1.
  explicit FalseAlarmBudget(double alpha);

  /// The natural log of the next test's level.
  double spend();

  /// The sum of the levels given out, as a probability: alpha k / (k + 1) after k tests.
  double spent() const;

  std::uint64_t tests() const;

 private:
  double alpha_;
  std::uint64_t tests_ = 0;
};

}  // namespace sraudit::stats
