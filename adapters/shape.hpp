#pragma once

#include <array>
#include <sraudit/adapters/tensor.hpp>
#include <sraudit/oracle/format.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sraudit {

/// What a kernel computes before it rounds.
enum class Op { cast, add, sub, mul, div, fma, sqrt, axpy, quantise, block };

inline constexpr std::array<std::string_view, 10> op_names{"cast", "add",  "sub",  "mul",      "div",
                                                           "fma",  "sqrt", "axpy", "quantise", "block"};

constexpr std::string_view name_of(Op op) { return op_names.at(static_cast<std::size_t>(op)); }

/// An array that a kernel takes after x, or fills after y.
struct Port {
  std::string name;
  Format format;
  /// How many elements of the call share one entry, as a block shares its scale. 0 means all of them.
  std::size_t sharing = 1;
  /// For a block's scale or zero point: the rows and columns of a tensor that share an entry.
  std::array<std::size_t, 2> tile = {0, 0};

  /// A tile's side that is as long as the tensor's.
  static constexpr std::size_t whole_axis = ~std::uint32_t{0};

  /// Its entries in a call of that many elements.
  std::size_t length(std::size_t size) const { return sharing == 0 ? 1 : (size + sharing - 1) / sharing; }
  /// The same in a tensor, whose last tiles may be partial. They are in row-major order.
  std::size_t length(const Tensor& tensor) const {
    if (tile[0] == 0) return length(tensor.size());
    return (tensor.rows() + tile[0] - 1) / tile[0] * ((tensor.columns() + tile[1] - 1) / tile[1]);
  }
};

/// Two 4-bit results to a byte: which half holds the earlier element.
enum class Packing { none, low_first, high_first };

/// The tensors that a kernel takes.
struct Tensors {
  /// `any` is every rank and stride, flat arrays among them. With `matrix` and `fixed` every call has a Tensor.
  enum class Kind { flat, any, matrix, fixed };

  Kind kind = Kind::flat;
  /// For `fixed`.
  Tensor::Index extents;
  /// The audit has fixed them, because each shape takes seconds to compile. It may try a few others.
  bool are_chosen = false;

  /// Whether a C function takes rows and columns in place of a length.
  bool has_rows() const { return kind == Kind::matrix || extents.size() > 1; }
  bool operator==(const Tensors&) const = default;
};

/// How a kernel's arrays differ from those of a plain cast.
struct Shape {
  Op op = Op::cast;
  /// These are Call::operands and Call::results from index 1 on.
  std::vector<Port> operands;
  std::vector<Port> results;
  /// Word i serves the elements from i * lanes on, one in each slot. A call holds whole groups of them.
  int lanes = 1;
  Packing packing = Packing::none;
  Tensors tensors;

  /// The entries of `words` and of y in a call of that many elements.
  std::size_t word_count(std::size_t size) const { return size / lanes; }
  std::size_t result_count(std::size_t size) const { return packing == Packing::none ? size : (size + 1) / 2; }
};

}  // namespace sraudit
