#include <sraudit/properties/optimizer/course.hpp>

#include <fmt/format.h>
#include <algorithm>

namespace sraudit::training {

std::string Cell::name() const {
  return fmt::format("weights that start near {}, under {} gradients", is_large ? "1.5" : "0.02", name_of(gradients));
}

Track::Track(Bench& bench)
    : steps(bench.options.steps),
      reordering(bench.optimizer.has_reference ? 1 : 0.5),
      start(bench.start_of(1 << 13, 1 << 14)),
      bench_(bench),
      scales_(start.weights.size()),
      noise_(bench.random.next()) {
  std::size_t offset = 0;
  for (std::size_t parameter = 0; parameter < start.shapes.size(); ++parameter) {
    const std::size_t size = size_of(start.shapes[parameter]);
    for (std::size_t part = 0; part < 8; ++part) {
      const std::size_t first = size * part / 8;
      const Cell& cell = cells.emplace_back(
          Cell{parameter, all_gradients.at(part / 2), part % 2 == 0, first, size * (part + 1) / 8 - first, offset});
      for (std::size_t i = offset + first; i < offset + first + cell.size; ++i) {
        // The sizes of a norm's gains, and of a linear layer's weights.
        start.weights[i] = cell.is_large ? bench.spread(0, 1) : bench.spread(-6, -5);
        scales_[i] = cell.gradients == Gradients::zero ? 0 : bench.gradient_scale();
      }
    }
    offset += size;
  }
}

float Track::inward(const Cell& cell, std::size_t element) const {
  return std::copysign(1.0F, -start.weights[cell.offset + element]);
}

float Track::heading(const Cell& cell, std::size_t element) const {
  const float scale = scales_[cell.offset + element];
  return scale == 0 ? inward(cell, element) : std::copysign(1.0F, -scale);
}

void Track::round_ideally(State& state, const std::vector<Storage>& storages) {
  for (StoredTensor& tensor : state) {
    const auto like = std::ranges::find(storages, tensor.name, [](const Storage& one) { return one.tensor.name; });
    if (like == storages.end()) continue;
    const Grid grid(like->tensor.dtype);
    for (float& value : tensor.values) {
      const double gap = grid.gap(value);
      const double draw = like->is(Storage::Kind::stochastic) ? uniform(bench_.random) : 0.5;
      value = static_cast<float>(std::floor(value / gap + draw) * gap);
    }
  }
}

Course Track::run(Optimizer::Role role, const std::vector<Storage>& rounded) {
  const auto training = bench_.optimizer.start(role, start);
  Course course{training->read()};
  std::vector<float> gradients = scales_;
  Random noise = noise_;
  for (std::uint64_t step = 0; step < step_at(stops);) {
    for (const Cell& cell : cells) {
      const bool shrinks = cell.gradients == Gradients::shrinking && step == step_at(stops / 4);
      if (cell.gradients != Gradients::noisy && !shrinks) continue;
      for (std::size_t i = cell.offset + cell.first; i < cell.offset + cell.first + cell.size; ++i)
        gradients[i] = scales_[i] * (shrinks ? 0.125F : noisy_factor(noise));
    }
    training->step(gradients);
    if (!rounded.empty()) {
      State state = training->read();
      round_ideally(state, rounded);
      training->write(state);
    }
    if (++step == step_at(course.size())) course.push_back(training->read());
  }
  if (role == Optimizer::Role::tested) bench_.result.evaluations += step_at(stops) * gradients.size();
  return course;
}

}  // namespace sraudit::training
