#pragma once

#include <array>
#include <cstdint>
#include <sraudit/oracle/rule.hpp>

/// What passes between the audit and a library that can count its own cases. The library generates inputs and words
/// and compares results with two codes; what any other code means is left to the audit.
namespace sraudit::device {

/// Changes with any declaration in this file, since a library and the audit are built apart.
inline constexpr int interface_version = 1;

inline constexpr std::uint32_t most_lanes = 1 << 20;
inline constexpr int most_slice_bits = 16;

/// A declared layout, under which a word goes up exactly when its headroom 2^N - 1 - r is below the rule's count.
struct Declared {
  FiniteRule rule;
  /// The headroom of word 0. That of word w is that of w - 1, xor steps[the number of trailing zeros of w].
  std::uint64_t headroom = 0;
  std::array<std::uint64_t, 64> steps{};
};

/// Evenly spaced inputs, each with `slices` runs of 2^slice_bits consecutive words. Lane s * inputs + i runs input i
/// on slice s.
struct Launch {
  std::uint32_t inputs = 0;
  std::uint32_t slices = 0;
  int slice_bits = 0;
  /// A multiple of 2^slice_bits.
  std::uint64_t first_word = 0;
  /// Input i has the code x + i * x_step, and lies (offset + i) / 2^dropped gaps above the result `down`.
  Code x = 0;
  Code x_step = 0;
  std::uint64_t offset = 0;
  int dropped = 0;
  /// The result g gaps above `down` has the code down + g * gap_step.
  Code down = 0;
  Code gap_step = 0;
  /// The sign bit of a result, or 0. Results are ordered by their other bits first.
  Code sign = 0;
  bool has_layout = false;
  Declared layout;

  constexpr std::uint32_t lanes() const { return inputs * slices; }
  constexpr std::uint64_t cases() const { return std::uint64_t{lanes()} << slice_bits; }
};

struct Case {
  /// No launch reaches this word.
  static constexpr std::uint64_t none = ~std::uint64_t{0};

  std::uint64_t word = none;
  Code y = 0;

  constexpr bool seen() const { return word != none; }
};

/// The cases of one lane that the audit must look at.
struct UnusualCases {
  /// Among the results that are neither neighbor's code.
  Case first;
  Case least;
  Case greatest;
  /// Under a layout: the first word that gives the wrong neighbor, and before it the first that should go up and
  /// gives neither.
  Case swapped;
  Case missed;
};

/// A lane's tally is the number of its words that went up, plus this if it has unusual cases.
inline constexpr std::uint32_t has_unusual_cases = 1U << 31;
/// Tallies start as this, so that a lane that never ran cannot pass for one that did.
inline constexpr std::uint32_t not_run = 0x7f7f7f7f;

struct Counter {
  /// The hardware, as reports name it.
  const char* name = nullptr;
  int input_bytes = 0;
  int word_bytes = 0;
  int result_bytes = 0;
  /// Runs every case of a launch, and writes each lane's tally and any unusual cases. Zero is success.
  int (*count)(const Launch* launch, std::uint32_t* tallies, UnusualCases* unusual_cases) = nullptr;
  /// Words for an error of `count` or of the batch function.
  const char* (*describe)(int error) = nullptr;
};

/// Exported as SYMBOL_sraudit_device beside the batch function SYMBOL. It readies the device, fills the counter and
/// returns null, or returns one line that says why it cannot. It must refuse any version but its own.
using Entry = const char* (*)(int version, Counter* counter);

}  // namespace sraudit::device
