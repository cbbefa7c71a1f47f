#pragma once

#include <set>
#include <sraudit/audit/host.hpp>
#include <sraudit/properties/contract/cast.hpp>

/// The jobs that an audit gives its host. Each takes the kernel as it is called, packed or not.
namespace sraudit {

/// Audits one slot of the kernel's word. `tensors` stands in for those of its signature.
Host::Job slot_job(const Options& options, const std::set<Area>& avoided, int slot,
                   std::optional<Tensors> tensors = {});

/// Runs a job on what `slot_job` sees of the kernel.
Host::Job on_slot(Host::Job job, const Options& options, int slot, const Tensors& tensors);

/// Judges the dependence between slots, in a result with `lanes` alone or with no check at all.
Host::Job between_slots_job(const Options& options, const Tensors& tensors);

}  // namespace sraudit
