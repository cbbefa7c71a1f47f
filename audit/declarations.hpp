#pragma once

#include <sraudit/audit/host.hpp>
#include <sraudit/properties/options.hpp>

namespace sraudit {

using AuditOnce = std::function<Part(Host&, const Options&)>;

/// Audits again under what the findings offer "to accept", and leaves an offer only if its check then passes, and no
/// other begins to fail. A fault that still shows then was hidden by the declared one, and is added. The audit has
/// failed already, and these have what it left of alpha and of any budget.
void try_declarations(Host& host, const Options& options, const AuditOnce& audit_once, Part& whole);

}  // namespace sraudit
