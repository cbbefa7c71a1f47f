#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/adapters/rows.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit {

/// Judges the results of a cast that were made elsewhere, in one pass and bounded memory. The rows may come in any
/// order, and be chosen in any way but by their results. Their order is tested too, unless it follows their results.
/// A check that they do not touch is not applicable.
/// `probability` passes on a declared layout, on every word of every input that is there, or on draws enough to bound
/// the bias below 2^-6; otherwise it is inconclusive. Throws InputError for a row that is not an input and a word of
/// the signature.
Result verify(const Signature& signature, RowSource& rows, const Options& options = {});
Result verify(const Signature& signature, std::span<const Row> rows, RowColumns columns = {},
              const Options& options = {});

/// Rows that are held in arrays. A column that they do not have has no width.
struct RowArrays {
  std::size_t size = 0;
  Column x;
  Column y;
  /// One for each row, also where lanes share it.
  Column words;
  Column seeds;
  Column offsets;
  Column calls;
  Column indices;
  /// The extents, where the arrays have several axes. Dependence is then looked for along each.
  std::vector<std::size_t> shape;
};

Result verify(const Signature& signature, const RowArrays& rows, const Options& options = {});

/// The rows of one call, with its seed and offset. Without a seed, the rows need not have been one call.
Result verify(const Signature& signature, const Call& rows, const Options& options = {});

/// Throws InputError unless a capture can show a kernel of that signature, and be judged with those options.
void validate_capture(const Options& options, const Signature& signature);

}  // namespace sraudit
