#pragma once

#include <sraudit/properties/capture/rows/row.hpp>

namespace sraudit {

/// The first calls of a capture and a sample of the others, put together again from rows in any order.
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

  /// It keeps `room` rows of the lowest calls and indices, and a quarter as many of the others.
  CapturedCalls(Randomness randomness, RowColumns columns, std::size_t room);

  /// Keeps the rows of the lowest calls and indices that there is room for, and a sample of the rest. Which rows those
  /// are depends neither on their order nor on their results.
  void add(const Element& element);
  void add(const Row& row, Outcome outcome) { add(element_of(row, outcome)); }
  /// The next row as an element.
  Element element_of(const Row& row, Outcome outcome) const;
  /// Sorts the rows into calls, compares those that share a seed, and keeps those that should be independent.
  void assemble();

  std::span<const Element> elements() const { return elements_; }
  std::span<const Span> calls() const { return calls_; }
  /// Calls of several rows that have no index. Their elements are in an order drawn at random, and not among `calls`.
  std::span<const Span> shuffled_calls() const { return shuffled_calls_; }
  const Element& front(const Span& call) const { return elements_[call.first]; }
  /// The place in `elements` of an index of a call.
  std::optional<std::size_t> find(const Span& call, std::uint64_t index) const;

  std::uint64_t rows() const { return rows_; }
  bool is_partial() const { return elements_.size() < rows_; }
  /// How many of the elements lie past the lowest calls and indices.
  std::size_t sampled() const { return sampled_; }
  /// Whether the rows past those came in pieces too large to be sampled.
  bool lacks_sample() const { return is_partial() && sampled_ < room_ / 32; }
  /// The rows that are in no call, since other rows of theirs have the same index.
  std::uint64_t unplaced() const { return unplaced_; }

  /// Whether a call came twice, and whether calls at different offsets overlap; and where they then differ.
  bool has_repeats = false;
  bool has_splits = false;
  std::optional<Conflict> unrepeated;
  std::optional<Conflict> split;

 private:
  bool shuffles() const { return columns_.call && !columns_.index; }
  void trim();
  void sample(const Element& element);
  bool is_in_sample(const Element& element) const;
  /// Returns false for rows under one call whose indices collide, and that are not one call written again.
  bool merge_copies(Span& call);
  void drop_reused_seeds();
  void compare(const Span& kept, const Span& other);

  Randomness randomness_;
  RowColumns columns_;
  std::size_t room_;
  std::vector<Element> elements_;
  /// Rows from this one on go to `later_`, if their tile's hash is below `sampled_below_`.
  std::optional<Element> limit_;
  std::vector<Element> later_;
  std::uint64_t sampled_below_ = ~std::uint64_t{0};
  std::size_t sampled_ = 0;
  std::vector<Span> calls_;
  std::vector<Span> shuffled_calls_;
  std::uint64_t rows_ = 0;
  std::uint64_t unplaced_ = 0;
};

}  // namespace sraudit
