#pragma once

#include <sraudit/properties/capture/rows/row.hpp>

namespace sraudit {

/// Looks for a group of a capture's rows that goes up too often or too seldom, and that larger pools would hide.
///
/// A group is the rows that agree in a field of bits, or a residue, of one trait: the gap, the place in it, the input's
/// code, the index, the call, the seed or the place in the file. It may be narrowed to a sign, to a region or a binade,
/// and to a half or a quarter of the gap, so that opposite errors do not cancel. Each row enters a few tables of fixed
/// size, and every group is a sum of cells of one of them.
class RowGroups {
 public:
  /// `sharers` such objects divide the memory.
  RowGroups(const CastCases& cases, RowColumns columns, std::size_t sharers);

  /// The row must be a draw of its own. `number` is its place in the capture, from 0.
  void add(const RoundedRow& seen, std::uint64_t number);

  struct Wrong {
    Finding finding;
    /// The logs of its p-value, and of the number of groups that it was picked from.
    double log_p = 0;
    double log_groups = 0;
    /// A trait singles it out, and no other value of that trait errs the opposite way, as shared draws would make some.
    bool is_alone = false;
  };
  /// The group that is furthest off, among the rows of the `trusted` groups of WordSpread. The file's order is a trait
  /// only if `uses_order`.
  std::optional<Wrong> worst(unsigned trusted, double tolerance, bool uses_order);

  /// After `worst`: how many rows a table had no room for, in the one that lacks most.
  std::uint64_t unkept() const;

 private:
  enum class Trait { gap, position, code, index, call, seed, row, line };
  static constexpr std::size_t traits = 8;
  static constexpr std::size_t quarters = 4;

  struct Cell {
    std::uint32_t draws = 0;
    std::uint32_t ups = 0;
    double due = 0;

    Cell& operator+=(const Cell& other) {
      draws += other.draws, ups += other.ups, due += other.due;
      return *this;
    }
  };
  /// The first row of a cell.
  struct Example {
    std::size_t cell;
    Code x;
    std::uint64_t line;
  };
  /// The rows of one stretch, or of one sign within or below the normal range: a cell for each digit and quarter.
  struct Page {
    const Stretch* in = nullptr;
    std::vector<Cell> cells;
    std::vector<Example> examples;
  };
  /// A row's digit is (trait >> shift) % size.
  struct Table {
    Trait trait;
    int shift;
    std::uint32_t size;
    bool is_by_binade;
    std::vector<Page> pages;
    std::uint64_t unkept = 0;
  };
  /// A row that is not in the tables yet.
  struct Waiting {
    double chance;
    std::uint32_t stretch;
    std::uint8_t side;
    std::uint8_t quarter;
    bool is_up;
  };
  class Search;

  /// Fills one table at a time, which then stays in the cache.
  void enter_waiting();
  void enter_waiting(Table& table);
  /// Halves the digits of the table of lines, which so holds a file of any length.
  static void fold(Table& table);

  const CastCases& cases_;
  std::vector<Table> tables_;
  std::size_t batch_;
  std::vector<Waiting> waiting_;
  std::array<std::vector<std::uint64_t>, traits> waiting_traits_;
  /// For each trait, the bits that any row has in it.
  std::array<std::uint64_t, traits> reach_{};
  std::size_t free_cells_;
  int position_bits_;
  std::uint64_t gap_mask_;
  std::uint64_t rows_ = 0;
  double doubt_ = 0;
  bool has_lines_ = false;
};

}  // namespace sraudit
