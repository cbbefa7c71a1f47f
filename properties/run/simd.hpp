#pragma once

#include <sraudit/adapters/call.hpp>
#include <string_view>

/// The inner loops, on the widest vectors that the processor has. Arithmetic wraps at a column's width, and the
/// columns of one function have the same width.
namespace sraudit::simd {

/// column[i] = first + i * step.
void fill(Column column, std::size_t size, std::uint64_t first, std::uint64_t step = 0);

/// How many elements equal `value`.
std::size_t count(Column column, std::size_t size, std::uint64_t value);

/// How many elements, from the first on, equal the first.
std::size_t run_length(Column column, std::size_t size);

/// Whether each y[i] - offsets[i] is `one` or `other`.
bool all_match(Column y, Column offsets, std::size_t size, std::uint64_t one, std::uint64_t other);

/// Adds 1 to counts[i] where y[i] == counted[i]. Returns whether every y[i] is counted[i] or other[i].
bool tally(Column y, Column counted, Column other, Column counts, std::size_t size);

/// Whether each y[i] is above[i] where value > limits[i], and otherwise below[i]. Limits are 2 or 4 bytes wide.
bool all_chosen(Column y, Column above, Column below, Column limits, std::uint64_t value, std::size_t size);

/// Sets bit i of `bits` to whether column[i] == value. It writes whole words.
void mark(Column column, std::size_t size, std::uint64_t value, std::uint64_t* bits);

/// The number of bits set in all of left, mask, and `right` moved down by `shift` < 64 places.
/// `right` must have one more word than the others.
std::uint64_t common_bits(const std::uint64_t* left, const std::uint64_t* mask, const std::uint64_t* right, int shift,
                          std::size_t words);

/// "AVX2", "AVX3" and so on.
std::string_view target();

}  // namespace sraudit::simd
