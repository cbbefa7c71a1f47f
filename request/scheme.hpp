#pragma once

#include <sraudit/request/arguments.hpp>

/// The options that give a quantiser its arrays, which depend on each other.
namespace sraudit {

/// The format that --to names, or the elements of the block format that it names.
Format destination_of(const Arguments& arguments);

/// Completes the shape of a kernel whose formats and operation were read, if it is a quantiser.
void read_scheme(const Arguments& arguments, KernelRequest& kernel);

}  // namespace sraudit
