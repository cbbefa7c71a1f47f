#pragma once

#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/tensor/sample.hpp>

/// What the outcomes of a tensor show, in its own indices. They are compared with each other and with those of flat
/// calls, never with the reference.
namespace sraudit {

/// Elements whose draws may depend on each other: along an axis, between tiles, or at any other distance.
std::vector<Suspect> search_tensor_pairs(Prober& prober, const Probe& input, const TensorSample& sample);

/// A row, a column, a corner, an element or the whole, that may go up more or less often than `flat` does.
std::vector<Suspect> search_tensor_fairness(Prober& prober, const Cell& flat, const TensorSample& sample);

/// The first two calls, if they may have the same draws.
std::vector<Suspect> search_repeated_tensor(Prober& prober, const Probe& input, const TensorSample& sample);

/// Runs of draws that come again in a later call, or under a seed up to 4,096 away. It makes calls of its own.
std::vector<Suspect> search_between_tensors(Prober& prober, const Probe& input, const Tensor& tensor);

/// For a tensor whose draws repeat exactly along some axes. Empty for any other.
std::optional<Finding> describe_tiled_draws(const Prober& prober, const Probe& input, const TensorSample& sample);

/// "row 3", "column 0", "index 2 of axis 1".
std::string name_slab(const Tensor& tensor, std::size_t axis, std::size_t index);

}  // namespace sraudit
