#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/oracle/block_formats.hpp>

namespace sraudit::quantiser {

/// How a second output's blocks run: as the first's do, or down the columns of x, whose rows are one block long.
enum class Second { none, rows, columns };

/// What a quantiser takes and returns. An element's target is x * tensor scale / scale + zero point.
///   Op::quantise   f(n, x, scale, [zero_point], randomness, y)
///   Op::block      f(n, x, randomness, y, scales, [tensor_scale], [y2, scales2]), or f(n, x, randomness, y, scales,
///   zero_points)
struct Scheme {
  /// The elements that share a returned scale. 0 where the scale and the zero point are given, one for the call.
  std::size_t block = 0;
  Format scale;
  bool has_tensor_scale = false;
  Second second = Second::none;
  bool has_zero_point = false;
  /// A block's rows and columns, as in a Port. Zeros stand for `block` elements in a row.
  std::array<std::size_t, 2> tile = {0, 0};

  /// The length at which a block that is a whole row or column gets most of its audit, unless the shape is fixed.
  static constexpr std::size_t usual_axis = 64;
  static constexpr std::size_t largest_block = std::size_t{1} << 16;

  static Scheme of(const BlockFormat& format);
  /// Throws InputError unless the signature's ports are those of `shape`, and its formats can be judged.
  static Scheme of(const Signature& signature);
  /// `result` is the format in which y is written.
  Shape shape(const Format& result) const;

  bool is_given() const { return block == 0; }
  bool chooses_zero_point() const { return has_zero_point && !is_given(); }
  std::array<std::size_t, 2> sides() const { return tile[0] == 0 ? std::array{std::size_t{1}, block} : tile; }
  /// Whether a flat array cannot say where its blocks are.
  bool needs_matrix() const { return sides()[0] > 1 || sides()[1] == Port::whole_axis; }
  /// A call holds a multiple of this many elements.
  std::size_t granule() const { return is_given() ? 1 : second == Second::columns ? block * block : block; }
  /// Among a call's results: an output's elements, which its scales follow.
  std::size_t place_of_output(int output) const { return output == 0 ? 0 : has_tensor_scale ? 3 : 2; }
  /// Where element `index` of the second output's blocks lies in x, and the other way round.
  std::size_t transposed(std::size_t index) const {
    return second != Second::columns ? index
                                     : index - index % granule() + index % block * block + index / block % block;
  }
};

}  // namespace sraudit::quantiser
