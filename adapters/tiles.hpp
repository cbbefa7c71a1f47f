#pragma once

#include <algorithm>
#include <memory>
#include <sraudit/adapters/kernel.hpp>

/// The blocks of a quantiser as the tiles of a matrix.
namespace sraudit {

/// A matrix cut into tiles, which are numbered in row-major order as their scales are. The last ones may be partial.
class Tiling {
 public:
  struct Tile {
    /// The place of its first element in the matrix.
    std::size_t first = 0;
    std::size_t height = 0;
    std::size_t width = 0;
    std::size_t pitch = 0;

    std::size_t size() const { return height * width; }
    /// The place of its element i, counting along its rows.
    std::size_t place(std::size_t i) const { return height == 1 ? first + i : first + i / width * pitch + i % width; }
  };

  /// `sides` are as in a Port.
  Tiling(std::array<std::size_t, 2> sides, std::size_t rows, std::size_t columns)
      : rows_(rows),
        columns_(columns),
        height_(sides[0] == Port::whole_axis ? std::max<std::size_t>(rows, 1) : sides[0]),
        width_(sides[1] == Port::whole_axis ? std::max<std::size_t>(columns, 1) : sides[1]) {}
  /// A flat call is one row.
  Tiling(const Port& scales, const Call& call)
      : Tiling(call.tensor.is_set ? scales.tile : std::array{std::size_t{1}, scales.sharing},
               call.tensor.is_set ? call.tensor.rows() : 1, call.tensor.is_set ? call.tensor.columns() : call.size) {}

  /// Of a whole tile.
  std::size_t height() const { return height_; }
  std::size_t width() const { return width_; }

  std::size_t across() const { return (columns_ + width_ - 1) / width_; }
  std::size_t count() const { return (rows_ + height_ - 1) / height_ * across(); }
  Tile operator[](std::size_t number) const {
    const std::size_t row = number / across() * height_;
    const std::size_t column = number % across() * width_;
    return {row * columns_ + column, std::min(height_, rows_ - row), std::min(width_, columns_ - column), columns_};
  }

  bool is_whole(const Tile& tile) const { return tile.size() == height_ * width_; }
  /// The number of the whole tile that has that many whole ones before it.
  std::size_t whole_tile(std::size_t before) const {
    return before / (columns_ / width_) * across() + before % (columns_ / width_);
  }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::size_t height_;
  std::size_t width_;
};

/// Shows a block quantiser that takes matrices as one that also takes flat calls of whole blocks, one after another.
/// A matrix's columns are a multiple of `multiple_of`. Where a block is a whole row or column, the view's signature
/// has its length. Throws InputError. The kernel must outlive the view.
std::unique_ptr<Kernel> in_tiles(Kernel& kernel, std::size_t multiple_of);

/// Whether the elements of such a flat call come in the same order in its matrix.
bool tiles_keep_order(const Signature& signature, std::size_t multiple_of);

}  // namespace sraudit
