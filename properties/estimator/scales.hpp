#pragma once

#include <functional>
#include <sraudit/properties/estimator.hpp>

/// An estimator on its inputs times a factor. A few calls at each scale give facts, and no verdict.
namespace sraudit {

/// Variances as shares of the reference's energy: of all elements, and of the result along the reference.
struct Noise {
  double all = 0;
  double gain = 0;
};

/// Adds the range of each input's scale in which no bias shows, with its figure. A few calls can miss the outcomes that
/// carry the noise, so it is taken to be at least the `usual`, which many calls measured.
void describe_scales(Estimator& estimator, const std::function<std::uint32_t()>& seeds, Noise usual, Result& result);

/// Between two calls: the largest difference of an element, and about the mean correlation of two.
struct Variation {
  double largest = 0;
  double coherence = 0;
};

/// For a function that did not vary: by how much each result does on the nearest larger inputs on which any does. Empty
/// if there are none.
std::vector<Variation> variation_nearby(Estimator& estimator, const std::function<std::uint32_t()>& seeds);

}  // namespace sraudit
