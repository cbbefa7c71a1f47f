#pragma once

#include <array>
#include <span>
#include <sraudit/oracle/format.hpp>
#include <string>
#include <vector>

namespace sraudit {

/// One result that was made elsewhere. What the kernel or the capture does not have is zero.
struct Row {
  Code x = 0;
  Code y = 0;
  std::uint64_t word = 0;
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  /// Which call it was part of, and its place in that call.
  std::uint64_t call = 0;
  std::uint64_t index = 0;
  /// Where a file has it, counted from 1.
  std::uint64_t line = 0;
};

/// What is not known of a row whose numbers were printed with too few digits.
struct Blur {
  /// How many magnitudes below and above the row's own print as it does. Those above a zero may have either sign.
  struct Reach {
    Rank below = 0;
    Rank above = 0;

    explicit operator bool() const { return below != 0 || above != 0; }
  };
  Reach x;
  Reach y;
};

/// The columns that a capture may leave out.
struct RowColumns {
  bool call = false;
  bool index = false;
  /// Where the rows are the elements of an array in row-major order: how many rows one step along each axis but the
  /// last one passes, the shortest first. The rest are 0.
  std::array<std::uint64_t, 4> strides{};
};

/// The rows of a capture, which can be read once.
class RowSource {
 public:
  /// Enough rows for `next` to give at a time.
  static constexpr std::size_t batch = 2048;

  virtual ~RowSource() = default;

  virtual RowColumns columns() const = 0;
  /// The next rows, and none at the end. Throws InputError.
  virtual std::span<const Row> next() = 0;
  /// One for each of the rows that `next` gave last, or none if those are known exactly. Once there is one decimal,
  /// there are blurs with every batch or with none.
  virtual std::span<const Blur> blurs() const { return {}; }
  /// After the end: what a reader of the verdict should know of how the rows were read.
  virtual std::vector<std::string> notes() const { return {}; }
  /// After the end: the columns whose short decimals were taken as exact only because nothing showed them to be
  /// rounded, as in "x or y". Empty if there are none.
  virtual std::string trusted_columns() const { return {}; }
};

}  // namespace sraudit
