#pragma once

#include <sraudit/properties/result.hpp>
#include <sraudit/request/arguments.hpp>

/// The options of a Python kernel's audit that the kernel itself can tell.
namespace sraudit {

/// Whether the formats or the randomness were left out.
bool needs_inference(const Arguments& arguments);

/// The arguments as if the inferred options had been typed, so that a replay has them too. Throws InputError.
Arguments completed(const Arguments& typed, const std::vector<Inferred>& inferred);

/// Adds the fact `inferred` to the result of a Python kernel's audit, if there is anything to say.
void state_inferred(Result& result, const Arguments& completed, std::vector<Inferred> inferred);

}  // namespace sraudit
