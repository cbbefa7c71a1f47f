#pragma once

#include <sraudit/properties/optimizer/storage.hpp>

/// Long runs under gradients that do not depend on the weights, so that two optimisers can be given the same ones.
namespace sraudit::training {

enum class Gradients { steady, noisy, shrinking, zero };

inline constexpr std::array all_gradients{Gradients::steady, Gradients::noisy, Gradients::shrinking, Gradients::zero};

constexpr std::string_view name_of(Gradients gradients) {
  return std::array{"steady", "noisy", "shrinking", "zero"}.at(static_cast<std::size_t>(gradients));
}

/// The elements of one parameter that have one kind of gradient, and weights of one size.
struct Cell {
  std::size_t parameter = 0;
  Gradients gradients = Gradients::steady;
  bool is_large = false;
  std::size_t first = 0;
  std::size_t size = 0;
  /// Where the parameter begins among all.
  std::size_t offset = 0;

  /// "weights that start near 1.5, under steady gradients".
  std::string name() const;
};

/// The states of one run, at evenly spaced steps from before its first on.
using Course = std::vector<State>;

class Track {
 public:
  static constexpr std::size_t stops = 32;

  explicit Track(Bench& bench);

  /// The tensors of `rounded` are rounded after each step, by ideal SR or else to nearest.
  Course run(Optimizer::Role role, const std::vector<Storage>& rounded = {});

  std::uint64_t step_at(std::size_t stop) const { return steps * stop / stops; }
  /// The sign of the way in which an element's gradients, or else its decay, should move it.
  float heading(const Cell& cell, std::size_t element) const;
  float inward(const Cell& cell, std::size_t element) const;

  std::uint64_t steps;
  /// The gaps of binary32 by which the order of operations can move a weight in each step.
  double reordering;
  Optimizer::Start start;
  std::vector<Cell> cells;

 private:
  void round_ideally(State& state, const std::vector<Storage>& storages);

  Bench& bench_;
  std::vector<float> scales_;
  Random noise_;
};

}  // namespace sraudit::training
