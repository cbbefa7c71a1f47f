#pragma once

#include <functional>
#include <memory>
#include <sraudit/adapters/kernel.hpp>
#include <sraudit/adapters/rows.hpp>

namespace sraudit {

struct CaptureRequest {
  /// "-" is standard input.
  std::string path;
  /// The base of cells that have no prefix: hex, binary, decimal, value or exact for x, y, bits and seed, or
  /// COLUMN=BASE for one column, with commas between them. Empty refuses such cells where they are ambiguous.
  std::string digits;
  /// How many rows there must be.
  std::optional<std::uint64_t> rows;
  /// Asked before each batch of rows. True ends the reading with an InputError.
  std::function<bool()> is_interrupted;
};

/// A table of results as a spreadsheet or a test bench saves it. Every line is a row, the header, a title above that,
/// a comment or blank: anything else, and any cell that could be misread, throws InputError with the line and the
/// cause.
std::unique_ptr<RowSource> open_capture(const CaptureRequest& request, const Signature& signature);

}  // namespace sraudit
