#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sraudit {

/// The extents that a kernel sees a call's elements in, and how its inputs lie in memory. A Call's own columns are
/// always in row-major order, and an adapter lays them out.
struct Tensor {
  static constexpr std::size_t most_axes = 5;
  using Index = std::vector<std::size_t>;

  enum class Storage : std::uint8_t {
    contiguous,
    transposed,     ///< the last two axes have changed places
    channels_last,  ///< axis 1 lies innermost
    sliced,         ///< each row is the middle of a longer one
    stepped,        ///< every second element of the last axis
    broadcast,      ///< the first axis has the stride 0, so the operands must be alike along it
  };

  /// Otherwise the call is flat.
  bool is_set = false;
  std::uint8_t rank = 0;
  Storage storage = Storage::contiguous;
  std::array<std::uint32_t, most_axes> sizes{};

  static Tensor of(const Index& extents, Storage storage = Storage::contiguous);

  Index extents() const { return {sizes.begin(), sizes.begin() + rank}; }
  std::size_t size() const;
  /// As a matrix, with all leading axes for its rows.
  std::size_t columns() const { return rank == 0 ? 1 : sizes.at(rank - 1); }
  std::size_t rows() const { return columns() == 0 ? 0 : size() / columns(); }

  /// Element i lies at `start` plus the sum of its indices times `strides`, in memory of `room` elements.
  struct Memory {
    Index strides;
    std::size_t start = 0;
    std::size_t room = 0;
  };
  Memory memory() const;

  /// The indices of the element at a place in row-major order.
  Index index_of(std::size_t place) const;
  /// "[3, 17]".
  std::string name_index(std::size_t place) const;
  /// "a transposed tensor of 37 x 53".
  std::string name() const;

  bool operator==(const Tensor&) const = default;
};

constexpr std::string_view name_of(Tensor::Storage storage) {
  return std::array{"contiguous", "transposed", "channels-last", "sliced", "strided", "broadcast"}.at(
      static_cast<std::size_t>(storage));
}

/// "37 x 53".
std::string extents_text(std::span<const std::size_t> extents);

}  // namespace sraudit
