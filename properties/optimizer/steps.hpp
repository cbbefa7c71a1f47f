#pragma once

#include <functional>
#include <sraudit/properties/optimizer/bench.hpp>

namespace sraudit::training {

/// The elements in the first half of a tensor's rows.
inline std::size_t half_of(const Extents& shape) { return size_of(shape) / shape.front() * (shape.front() / 2); }

/// One step of an optimiser under noisy gradients. Before it, the second half of every tensor was made a copy of the
/// first, with the same gradients, so only chance can make an element and its copy differ.
struct Step {
  const std::vector<Extents>& shapes;
  const State& before;
  const State& after;
  /// What the same step gave under another seed, and in binary32. The last is empty without a twin.
  const State& again;
  const State& target;

  /// How far each element of a parameter is from its copy.
  std::size_t half(std::size_t parameter) const { return half_of(shapes[parameter]); }
};

/// Shows many steps, on weights of many sizes, to an observer. `before` and `after` always have the same tensors.
void take_steps(Bench& bench, const std::function<void(const Step&)>& observe);

}  // namespace sraudit::training
