#pragma once

#include <sraudit/adapters/device/device.hpp>
#include <sraudit/properties/run/prober.hpp>

/// Enumeration for a session whose kernel is a DeviceKernel.
namespace sraudit {

/// Leaves in the ledger what `enumerate` would, with the cases generated and counted on the device. There are `cost`
/// of them at most.
void enumerate_on_device(CastSession& session, Wide cost);

/// "2 minutes on the NVIDIA H100": how long that many cases take, at the device's measured speed.
std::string time_on_device(CastSession& session, Wide cost);

}  // namespace sraudit
