#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/oracle/block_formats.hpp>

namespace sraudit::quantiser {

/// How a second output's blocks run: as the first's do, or down the columns of x, whose rows are one block long.
enum class Second { none, rows, columns };

/// What a quantiser takes and returns. An element's target is x * tensor scale / scale + zero point.
///   Op::quantise   f(n, x, scale, [zero_point], randomness, y)
///   Op::block      f(n, x, randomness, y, scales, [tensor_scale], [y2, scales2])
struct Scheme {
  /// The elements that share a returned scale. 0 where the scale and the zero point are given, one for the call.
  std::size_t block = 0;
  Format scale;
  bool has_tensor_scale = false;
  Second second = Second::none;
  bool has_zero_point = false;

  static Scheme of(const BlockFormat& format);
  /// Throws InputError unless the signature's ports are those of `shape`, and its formats can be judged.
  static Scheme of(const Signature& signature);
  /// `result` is the format in which y is written.
  Shape shape(const Format& result) const;

  bool is_given() const { return block == 0; }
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
