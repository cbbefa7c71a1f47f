#pragma once

#include <sraudit/properties/ledger/scorecard.hpp>
#include <sraudit/properties/run/workspace.hpp>

namespace sraudit {

/// Audits a cast or an operation under `--expect unbiased`: only the mean result of each input is judged.
void audit_mean(Kernel& kernel, Workspace& workspace, const Options& options, const std::set<Area>& avoided,
                const Publish& publish);

}  // namespace sraudit
