#include <sraudit/adapters/open.hpp>

#include <sraudit/adapters/builtin.hpp>
#include <sraudit/adapters/library.hpp>

namespace sraudit {

std::unique_ptr<Kernel> open_kernel(const KernelRequest& request) {
  if (request.name.starts_with(builtin_prefix)) return open_builtin(request);
  return open_library(request);
}

}  // namespace sraudit
