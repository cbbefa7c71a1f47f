#include <sraudit/adapters/open.hpp>

#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/library.hpp>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

Signature KernelRequest::signature() const {
  if (!randomness) {
    throw InputError(
        "add --random bits:N, --random seed or --random hidden, to say how the kernel gets its randomness");
  }
  return {from, to, *randomness, output, {}, shape};
}

bool names_python_kernel(std::string_view name) {
  return !name.starts_with(process_prefix) && name.substr(0, name.rfind(':')).ends_with(".py");
}

std::unique_ptr<Kernel> open_kernel(const KernelRequest& request) {
  if (request.name.starts_with(builtin_prefix)) return open_builtin(request);
  if (request.name.starts_with(process_prefix)) return open_process(request);
  return open_library(request);
}

}  // namespace sraudit
