#pragma once

#include <functional>
#include <sraudit/request/request.hpp>

namespace sraudit {

/// How the audit's child opens a kernel, and how long it lets a call stall.
struct Launch {
  using Opener = std::function<std::unique_ptr<Kernel>(const KernelRequest&)>;

  Opener open;
  double timeout = 0;
};

/// Also settles the request's thread count, where the kind of kernel does. Throws InputError.
Launch launch_of(const Arguments& arguments, AuditRequest& request);

}  // namespace sraudit
