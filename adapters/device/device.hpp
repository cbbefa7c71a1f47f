#pragma once

#include <sraudit/adapters/device/interface.hpp>
#include <sraudit/adapters/open.hpp>

namespace sraudit {

/// A library's kernel that runs on a device, where it can also generate and count its own cases.
class DeviceKernel final : public Kernel {
 public:
  /// What a library adds to a batch function's name to export its device::Entry.
  static constexpr std::string_view entry_suffix = "_sraudit_device";

  /// Throws InputError when there is no device, or the request does not fit the function.
  DeviceKernel(const KernelRequest& request, void* batch, device::Entry entry);

  /// Null for any other kind of kernel.
  static const DeviceKernel* of(const Kernel& kernel) { return dynamic_cast<const DeviceKernel*>(&kernel); }

  void run(const Call& call) override;
  /// Runs every case of a launch, or throws KernelError. Each array has an element for each lane.
  void count(const device::Launch& launch, std::uint32_t* tallies, device::UnusualCases* unusual_cases) const;

  std::string hardware() const { return counter_.name; }

 private:
  std::string describe_fault(int status) const;

  int (*batch_)(std::size_t, const void*, const void*, void*);
  device::Counter counter_;
};

}  // namespace sraudit
