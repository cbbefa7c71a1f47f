#pragma once

#include <sraudit/suite/file.hpp>

namespace sraudit {

/// Whether a deviation covers a finding of a check: that cause on those inputs, and nothing else.
bool covers(const KnownDeviation& known, const Check& check, const Finding& finding);

/// Whether a check has the deviation's verdict, for a cause that it covers.
bool occurs(const KnownDeviation& known, const Check& check);

/// The keys of the narrowest deviation that covers a finding: `cause = "other-rule", range = "2^-6:2^9"`.
/// Inputs that are scaled may lie next to zero at any magnitude.
std::string keys_for(const Finding& finding, bool is_scaled);

}  // namespace sraudit
