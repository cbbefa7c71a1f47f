#include <sraudit/adapters/tensor.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <numeric>
#include <ranges>

namespace sraudit {

Tensor Tensor::of(const Index& extents, Storage storage) {
  Tensor tensor{true, static_cast<std::uint8_t>(extents.size()), storage};
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    tensor.sizes.at(axis) = static_cast<std::uint32_t>(extents[axis]);
  return tensor;
}

std::size_t Tensor::size() const {
  return std::accumulate(sizes.begin(), sizes.begin() + rank, std::size_t{1}, std::multiplies());
}

Tensor::Memory Tensor::memory() const {
  constexpr std::size_t before_slice = 3;
  constexpr std::size_t around_slice = 8;
  Index order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (storage == Storage::transposed) std::swap(order.at(rank - 1), order.at(rank - 2));
  if (storage == Storage::channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());

  Memory made{Index(rank), storage == Storage::sliced ? before_slice : 0, storage == Storage::stepped ? 2U : 1U};
  for (const std::size_t axis : order | std::views::reverse) {
    if (axis == 0 && storage == Storage::broadcast) continue;
    made.strides[axis] = made.room;
    made.room *= sizes.at(axis) + (storage == Storage::sliced && axis == order.back() ? around_slice : 0);
  }
  return made;
}

Tensor::Index Tensor::index_of(std::size_t place) const {
  Index index(rank);
  for (std::size_t axis = rank; axis-- > 0; place /= sizes.at(axis)) index[axis] = place % sizes.at(axis);
  return index;
}

std::string Tensor::name_index(std::size_t place) const {
  return fmt::format("[{}]", fmt::join(index_of(place), ", "));
}

std::string Tensor::name() const {
  if (rank == 0) return "a tensor with no axes";
  return fmt::format("a {}tensor of {}", storage == Storage::contiguous ? "" : std::string(name_of(storage)) + " ",
                     extents_text(extents()));
}

std::string extents_text(std::span<const std::size_t> extents) { return fmt::format("{}", fmt::join(extents, " x ")); }

}  // namespace sraudit
