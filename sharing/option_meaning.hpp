#pragma once

#include <sraudit/sharing/identity.hpp>

namespace sraudit {

/// `other`, with each option spelt as in `own`, or left out as there, wherever that asks for the same audit.
Identity respelled(Identity other, const Identity& own, bool is_python);

}  // namespace sraudit
