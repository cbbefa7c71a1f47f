#pragma once

namespace sraudit::cli {

/// The sraudit command. Returns 0 for a pass, 1 for a fail, 2 when it could not run and 3 when inconclusive.
int run(int argc, const char* const* argv);

}  // namespace sraudit::cli
