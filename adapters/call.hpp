#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <sraudit/adapters/tensor.hpp>
#include <type_traits>

namespace sraudit {

/// Calls visit(T{}) with the unsigned integer type T of that many bytes.
template <class Visit>
decltype(auto) with_width(int bytes, Visit&& visit) {
  if (bytes == 1) return visit(std::uint8_t{});
  if (bytes == 2) return visit(std::uint16_t{});
  if (bytes == 4) return visit(std::uint32_t{});
  return visit(std::uint64_t{});
}

/// An array of codes or random words, each `width` bytes wide. It does not own them.
struct Column {
  std::byte* data = nullptr;
  int width = 0;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  /// The column that starts at an element of this one, or before it.
  Column from(std::ptrdiff_t index) const { return {data + index * width, width}; }

  std::uint64_t get(std::size_t index) const {
    return with_width(width, [&]<class T>(T) -> std::uint64_t { return as<T>()[index]; });
  }

  void set(std::size_t index, std::uint64_t value) const {
    with_width(width, [&]<class T>(T) { as<T>()[index] = static_cast<T>(value); });
  }

  void read(std::span<std::uint64_t> values) const {
    with_width(width, [&]<class T>(T) {
      const T* source = as<T>();
      for (std::uint64_t& value : values) value = *source++;
    });
  }

  void write(std::span<const std::uint64_t> values) const {
    with_width(width, [&]<class T>(T) {
      T* target = as<T>();
      for (const std::uint64_t value : values) *target++ = static_cast<T>(value);
    });
  }
};

/// One invocation of a kernel. A cast has one operand and one result.
struct Call {
  std::size_t size = 0;
  std::array<Column, 3> operands;
  std::array<Column, 5> results;
  /// Word i serves element i, or a group of lanes. Only a kernel that takes its bits reads them.
  Column words;
  /// Only a seeded kernel reads it.
  std::uint64_t seed = 0;
  /// The place of the first element in the seed's stream, for a kernel that takes one.
  std::uint64_t offset = 0;
  /// How many calls this thread made before.
  std::uint64_t number = 0;
  /// Padding, to have few lengths compiled, goes no further than this.
  std::size_t padding_limit = ~std::size_t{0};
  Tensor tensor;
  /// Bit i says that operand i is one scalar for the call. All its entries are then alike.
  std::uint8_t scalar_operands = 0;

  Column x() const { return operands[0]; }
  Column y() const { return results[0]; }

  /// The call on `count` of these elements, where each has an entry of its own in every column.
  Call slice(std::size_t first, std::size_t count) const {
    Call part = *this;
    part.size = count;
    for (Column& column : part.operands) column = column.from(static_cast<std::ptrdiff_t>(first));
    for (Column& column : part.results) column = column.from(static_cast<std::ptrdiff_t>(first));
    part.words = words.from(static_cast<std::ptrdiff_t>(first));
    return part;
  }
};

}  // namespace sraudit
