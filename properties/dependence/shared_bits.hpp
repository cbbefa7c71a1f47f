#pragma once

#include <sraudit/properties/contract/fixed.hpp>
#include <sraudit/properties/contract/layout.hpp>
#include <sraudit/properties/run/prober.hpp>

/// The `lanes` check of a kernel that takes one word for several elements.
namespace sraudit {

/// The share of all words on which two slots both go up, when `ups` of each one's integers do. Neither may be a table.
Fixed both_up(const Layout& one, Wide one_ups, const Layout& other, Wide other_ups);

/// Finds each slot's layout and counts the dependence between every two. Where there is no layout, it samples.
/// The result holds that check alone, with its facts.
Part judge_shared_bits(Kernel& kernel, Workspace& workspace, const Options& options);

}  // namespace sraudit
