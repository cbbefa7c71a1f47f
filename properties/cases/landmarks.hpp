#pragma once

#include <sraudit/properties/cases/random.hpp>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/properties/contract/fixed.hpp>

/// The inputs that are worth running. Lists of indices are sorted, and have no repeats.
namespace sraudit {

/// At most `count` inputs of a stretch: its ends, the edges and middles of gaps, bit patterns, then random ones.
std::vector<std::uint64_t> landmarks(const Stretch& in, std::uint64_t count, Random& random);

/// At most `count` representable inputs of a stretch, its first and last among them.
std::vector<std::uint64_t> exact_inputs(const Stretch& in, std::uint64_t count, Random& random);

/// The inexact inputs that tell all rules and bit counts apart, and on which each errs most.
std::vector<std::uint64_t> telling_inputs(const Stretch& in);

/// The inexact input of a gap that lies nearest to the position v. The stretch must be inexact.
std::uint64_t input_near(const Stretch& in, double v, std::uint64_t gap = 0);

/// The position of an input in its gap, as a double.
double position_of(const Stretch& in, std::uint64_t index);

}  // namespace sraudit
