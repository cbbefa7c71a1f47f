#pragma once

#include <sraudit/properties/capture_row.hpp>

namespace sraudit {

/// The first calls of a capture, put together again from rows in any order.
class CapturedCalls {
 public:
  /// A row, with a stray outcome standing for any that is no draw.
  struct Element {
    std::uint64_t call;
    std::uint64_t seed;
    std::uint64_t offset;
    std::uint64_t index;
    Code x;
    std::uint64_t line : 56;
    Outcome outcome : 8;
  };

  /// A call's elements, in the order of their indices.
  struct Span {
    std::uint32_t first = 0;
    std::uint32_t size = 0;
    /// No index is missing between its first and its last.
    bool is_dense = true;

    std::uint32_t end() const { return first + size; }
  };

  /// Two rows that had the same randomness and input, and not the same result.
  struct Conflict {
    Element one;
    Element other;
  };

  CapturedCalls(Randomness randomness, RowColumns columns);

  /// Keeps the rows of the lowest calls and indices that there is room for, which does not depend on their order.
  void add(const Row& row, Outcome outcome);
  /// Sorts the rows into calls, compares those that share a seed, and keeps those that should be independent.
  void assemble();

  std::span<const Element> elements() const { return elements_; }
  std::span<const Span> calls() const { return calls_; }
  const Element& front(const Span& call) const { return elements_[call.first]; }
  /// The place in `elements` of an index of a call.
  std::optional<std::size_t> find(const Span& call, std::uint64_t index) const;

  std::uint64_t rows() const { return rows_; }
  bool is_partial() const { return is_partial_; }

  /// Whether a call came twice, and whether calls at different offsets overlap; and where they then differ.
  bool has_repeats = false;
  bool has_splits = false;
  std::optional<Conflict> unrepeated;
  std::optional<Conflict> split;

 private:
  void trim();
  /// Returns false for rows under one call whose indices collide, and that are not one call written again.
  bool merge_copies(Span& call);
  void drop_reused_seeds();
  void compare(const Span& kept, const Span& other);

  Randomness randomness_;
  RowColumns columns_;
  std::size_t room_;
  std::vector<Element> elements_;
  std::optional<Element> limit_;
  std::vector<Span> calls_;
  std::uint64_t rows_ = 0;
  bool is_partial_ = false;
};

}  // namespace sraudit
