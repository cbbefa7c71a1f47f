#pragma once

#include <sraudit/adapters/kernel.hpp>
#include <sraudit/properties/options.hpp>
#include <sraudit/properties/result.hpp>

namespace sraudit {

/// Judges results that were made elsewhere: the inputs, words and results of `rows`, in any order. A check that the
/// rows do not touch is not applicable. `probability` passes on a declared layout, on every word of every input that is
/// there, or without words on draws enough to bound the bias below 2^-6; otherwise it is inconclusive.
/// Throws InputError for a row that is not an input and a word of the signature.
Result verify(const Signature& signature, const Call& rows, const Options& options = {});

}  // namespace sraudit
