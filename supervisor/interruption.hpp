#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// From now on SIGINT and SIGTERM are only noted. One that comes a second or more after the first ends the process.
void catch_interruptions();
/// The signal that was noted, or 0.
int interruption();

/// Takes from the result of an interrupted audit all that it claims of inputs that were not run. Failures stay.
void withhold_unfinished(Result& result, const std::string& covered);

}  // namespace sraudit
