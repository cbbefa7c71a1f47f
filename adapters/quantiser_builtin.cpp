#include <sraudit/adapters/quantiser_builtin.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

std::vector<BuiltinInfo> quantiser_builtins() { return {}; }
std::unique_ptr<Kernel> open_quantiser_builtin(const KernelRequest&) { throw InputError("this is not available"); }

}  // namespace sraudit
