#pragma once

#include <sraudit/properties/dependence/outcomes.hpp>

namespace sraudit {

/// The elements of a tensor from `first` to below `end` on each axis.
struct Box {
  Tensor::Index first;
  Tensor::Index end;

  static Box all_of(const Tensor& tensor) { return {Tensor::Index(tensor.rank), tensor.extents()}; }
  /// Those with one index on an axis.
  static Box slab(const Tensor& tensor, std::size_t axis, std::size_t index);
  std::size_t size() const;
  /// Of its first element, in row-major order.
  std::size_t start(const Tensor& tensor) const;
};

/// Which elements went up, in some calls on a tensor that holds one input throughout.
class TensorSample {
 public:
  /// Each call has a fresh seed, or else the next of `seeds`. Throws KernelError.
  TensorSample(Prober& prober, const Tensor& of, const Probe& input, std::size_t count,
               std::span<const std::uint64_t> seeds = {});

  /// The outcomes in a box, call after call, as far as `most`.
  Outcomes gather(const Box& box, std::size_t most = std::size_t{1} << 20) const;
  /// For each axis, how many went up in each of its slabs.
  std::vector<std::vector<std::uint64_t>> ups_by_slab() const;

  Tensor tensor;
  std::vector<Outcomes> calls;
  /// The first result that was neither of the input's two.
  std::optional<Stray> stray;
};

}  // namespace sraudit
