#pragma once

#include <sraudit/properties/session.hpp>

namespace sraudit {

/// Runs work(runner, worker, unit) for every unit below `units`, on all threads. They make `cost` evaluations.
void in_parallel(Session& session, std::size_t units, Wide cost,
                 const std::function<void(Runner&, int, std::size_t)>& work);

}  // namespace sraudit
