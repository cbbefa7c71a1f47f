#include <sraudit/properties/tensor/plan.hpp>

#include <sraudit/adapters/arrays.hpp>

namespace sraudit {
namespace {

using Storage = Tensor::Storage;

struct Candidate {
  Tensor::Index extents;
  Storage storage = Storage::contiguous;
  /// It is run even where each shape must be compiled.
  bool is_essential = false;
};

/// Most extents are prime, so that every tile leaves a remainder. The first is not square: code for flat arrays may
/// broadcast over a square without an error.
std::vector<Candidate> candidates() {
  using enum Storage;
  return {{{37, 53}, contiguous, true},
          {{131, 197}, contiguous, true},
          {{512, 512}},
          {{3, 20'011}},
          {{4099, 3}, contiguous, true},
          {{1, 257}},
          {{257, 1}},
          {{5, 37, 53}, contiguous, true},
          {{4, 16, 19, 23}, contiguous, true},
          {{2, 3, 5, 7, 11}},
          {{}},
          {{131, 197}, transposed},
          {{64, 64}, transposed},
          {{5, 37, 53}, transposed},
          {{4, 16, 19, 23}, channels_last},
          {{131, 197}, sliced},
          {{1031}, sliced},
          {{1031}, stepped},
          {{67, 131}, stepped},
          {{67, 131}, broadcast},
          // The sizes of real layers. Two have an index past 16 bits.
          {{1031, 2053}, contiguous, true},
          {{66'029, 24}},
          {{12, 131'101}},
          {{1031, 1543}, transposed},
          {{4096, 4096}, contiguous, true}};
}

/// Each shape of these takes seconds to compile.
std::vector<Candidate> beside(const Tensor::Index& chosen) {
  if (chosen.size() == 1) return {{{(std::size_t{17} << 20) + 37}}};
  return {{chosen, Storage::transposed}, {{4099, 4111}}};
}

}  // namespace

std::vector<PlannedTensor> plan_tensors(const Prober& prober) {
  using Kind = Tensors::Kind;
  const Tensors& taken = prober.signature.shape.tensors;
  const Options& options = prober.options;
  const Kernel& kernel = prober.kernel;
  const bool has_blocks = kernel.widening().whole > 1;
  std::vector<PlannedTensor> plan;
  if (taken.kind == Kind::flat || !options.runs_tensors) return plan;
  if (taken.kind == Kind::fixed) plan.push_back({Tensor::of(taken.extents), false, true});
  if (taken.kind == Kind::fixed && !taken.are_chosen) return plan;

  std::uint64_t longest = options.effort == Effort::quick ? 1 << 19 : ~std::uint64_t{0};
  if (taken.are_chosen && options.effort == Effort::quick) longest = prober.fixed;
  if (!taken.are_chosen) longest = std::min(longest, prober.card.covered.longest_call);
  const std::size_t multiple = options.multiple_of.value_or(1);
  for (auto [extents, storage, is_essential] : taken.are_chosen ? beside(taken.extents) : candidates()) {
    const bool needs_matrix = has_blocks || taken.kind == Kind::matrix;
    if ((needs_matrix && extents.size() != 2) || (storage != Storage::contiguous && !kernel.takes_strides()) ||
        ((has_blocks || options.in_place) && storage == Storage::broadcast) || (extents.empty() && multiple > 1) ||
        (kernel.compiles_each_shape() && !is_essential))
      continue;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      if (has_blocks || axis + 1 == extents.size()) extents[axis] = rounded_up(extents[axis], multiple);
    }
    // Both extents of the first may have come to the same multiple.
    if (plan.empty() && extents[0] == extents[1]) extents[1] += multiple;
    const Tensor tensor = Tensor::of(extents, storage);
    if (tensor.size() > longest || std::ranges::count(plan, tensor, &PlannedTensor::tensor) > 0) continue;
    plan.push_back({tensor, taken.kind != Kind::matrix || storage != Storage::contiguous, plan.empty()});
  }
  return plan;
}

}  // namespace sraudit
