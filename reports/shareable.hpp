#pragma once

#include <sraudit/properties/result.hpp>

namespace sraudit {

/// A result as it may be handed on: its texts are valid UTF-8, and their paths hold no home folder or user name.
/// Commands get shell expressions in their place, so that they still run for their author. Every form but the
/// terminal's passes through it, and doing so twice changes nothing.
Result shareable(Result result);
SuiteResult shareable(SuiteResult suite);

}  // namespace sraudit
