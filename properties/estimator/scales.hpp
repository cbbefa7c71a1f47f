#pragma once

#include <functional>
#include <sraudit/properties/estimator.hpp>

/// An estimator on its inputs times a factor. A few calls at each scale give facts, and no verdict.
namespace sraudit {

/// Adds the range of each input's scale in which no bias shows, with its figure.
void describe_scales(Estimator& estimator, const std::function<std::uint32_t()>& seeds, Result& result);

/// Between two calls: the largest difference of an element, and about the mean correlation of two.
struct Variation {
  double largest = 0;
  double coherence = 0;
};

/// For a function that did not vary: by how much each result does on the nearest larger inputs on which any does. Empty
/// if there are none.
std::vector<Variation> variation_nearby(Estimator& estimator, const std::function<std::uint32_t()>& seeds);

}  // namespace sraudit
