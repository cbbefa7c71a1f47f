#pragma once

#include <sraudit/oracle/block_formats.hpp>
#include <sraudit/properties/cases/random.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/run/runner.hpp>

/// Calls on which any kernel should run, for finding out how it can be called.
namespace sraudit {

/// 1, or the magnitude nearest to it that an operand's range has.
quantiser::Real plain_magnitude(const Contract& contract, std::size_t operand);

/// A call of at least that many elements, in whole blocks, on mixed inputs near their plain magnitudes.
Call plain_call(const Runner& runner, const Signature& signature, const Options& options, std::size_t least,
                Random& random);

}  // namespace sraudit
