#pragma once

#include <sraudit/properties/run/prober.hpp>

namespace sraudit {

/// For a kernel that takes a seed and an offset. Fails `batch` if splitting a call changes a result.
void test_offsets(Prober& prober);

}  // namespace sraudit
