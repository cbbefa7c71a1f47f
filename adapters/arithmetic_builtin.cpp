#include <sraudit/adapters/arithmetic_builtin.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

std::vector<BuiltinInfo> arithmetic_builtins() { return {}; }
std::unique_ptr<Kernel> open_arithmetic_builtin(const KernelRequest&) { throw InputError("this is not available"); }

}  // namespace sraudit
