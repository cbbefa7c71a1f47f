#include <sraudit/properties/optimizer/steps.hpp>

#include <fmt/ranges.h>
#include <algorithm>

namespace sraudit::training {
namespace {

constexpr int step_count = 384;

bool has_same_tensors(const State& one, const State& other) {
  return std::ranges::equal(one, other, [](const StoredTensor& left, const StoredTensor& right) {
    return left.parameter == right.parameter && left.name == right.name && left.dtype == right.dtype;
  });
}

}  // namespace

void take_steps(Bench& bench, const std::function<void(const Step&)>& observe) {
  using enum Optimizer::Role;
  Optimizer::Start start = bench.start_of(2, 1 << 16);
  State before;
  State after;
  State again;
  State target;
  const Step step{start.shapes, before, after, again, target};
  const auto mirror = [&](std::span<float> values, std::size_t parameter) {
    std::ranges::copy(values.first(step.half(parameter)), values.subspan(step.half(parameter)).begin());
  };
  const auto mirror_all = [&](std::span<float> values) {
    for (std::size_t parameter = 0; parameter < start.shapes.size(); ++parameter) {
      mirror(values, parameter);
      values = values.subspan(size_of(start.shapes[parameter]));
    }
  };

  // At any learning rate, some weights then move by a small part of a gap, and others by many gaps.
  std::ranges::generate(start.weights, [&] { return bench.spread(-12, 5); });
  mirror_all(start.weights);
  std::vector<float> scales(start.weights.size());
  std::ranges::generate(scales, [&] { return bench.gradient_scale(); });
  const auto wide = bench.optimizer.has_twin ? bench.optimizer.start(twin, start) : nullptr;
  const auto own = bench.optimizer.start(tested, start);
  ++start.seed;
  const auto other = bench.optimizer.start(tested, start);

  std::vector<float> gradients(scales.size());
  for (int count = 0; count < step_count; ++count) {
    std::ranges::transform(scales, gradients.begin(), [&](float scale) { return scale * noisy_factor(bench.random); });
    mirror_all(gradients);
    for (StoredTensor& tensor : after) mirror(tensor.values, tensor.parameter);
    own->write(after);
    before = own->read();
    other->write(before);
    if (wide) wide->follow(*own);
    own->step(gradients);
    after = own->read();
    other->step(gradients);
    again = other->read();
    if (wide) wide->step(gradients), target = wide->read();
    // Most optimisers make their state in their first step.
    if (count > 0 && has_same_tensors(before, after) && has_same_tensors(after, again)) observe(step);
  }
  bench.result.evaluations += std::uint64_t{2} * step_count * scales.size();
  bench.result.covered.tensors =
      fmt::format("{} single steps on the shapes {}", step_count, fmt::join(start.shapes, ", "));
}

}  // namespace sraudit::training
