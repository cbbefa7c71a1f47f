#pragma once

#include <cmath>
#include <sraudit/properties/cases/random.hpp>
#include <sraudit/properties/optimizer.hpp>
#include <sraudit/stats/budget.hpp>

/// What the experiments on an optimiser share.
namespace sraudit::training {

using State = std::vector<StoredTensor>;

/// Null if the state has no such tensor.
const StoredTensor* find(const State& state, std::size_t parameter, std::string_view name);
inline const StoredTensor* find(const State& state, const StoredTensor& like) {
  return find(state, like.parameter, like.name);
}

/// The values of a dtype. One that is no float of ours, such as codes beside scales, has no gaps.
class Grid {
 public:
  explicit Grid(const std::string& dtype);

  bool is_known() const { return fraction_bits_ > 0; }
  bool is_narrow() const { return is_known() && fraction_bits_ < 23; }
  /// The gap above a magnitude.
  float gap(float value) const {
    return std::max(std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0x7f800000) * last_place_, least_);
  }

 private:
  int fraction_bits_ = 0;
  float last_place_ = 0;
  float least_ = 0;
};

/// From 0 to below 1.
inline float uniform(Random& random) { return static_cast<float>(random.next() >> 40) * 0x1p-24F; }
/// What a noisy gradient is its scale times. It has the mean 1/4 and the variance 1.
inline float noisy_factor(Random& random) { return 0.25F + (uniform(random) - 0.5F) * std::sqrt(12.0F); }

struct Bench {
  Bench(Optimizer& tested, const OptimizerOptions& chosen) : optimizer(tested), options(chosen) {}

  /// Of either sign, with a magnitude from 2^low to 2^high.
  float spread(float low, float high) {
    return std::exp2(low + (high - low) * uniform(random)) * (random.next() % 2 == 0 ? 1.0F : -1.0F);
  }
  /// The size of one element's gradients.
  float gradient_scale() { return spread(-7, -3); }

  /// The optimiser's distinct shapes, one of them twice, brought within those sizes. Their order does not depend on
  /// the sizes, and the weights are zero.
  Optimizer::Start start_of(std::uint64_t least, std::uint64_t most);

  /// The check with those findings, of which it keeps one for each message.
  static Check check_of(std::string id, std::vector<Finding> findings, std::string summary = {});
  static Check excluded(std::string id, std::string why);

  Optimizer& optimizer;
  const OptimizerOptions& options;
  Random random{options.seed};
  stats::FalseAlarmBudget alarms{options.alpha};
  Result result;
};

std::uint64_t size_of(const Extents& shape);
/// "the weights", or a state tensor's name in quotes.
std::string label_of(const StoredTensor& tensor);

}  // namespace sraudit::training
