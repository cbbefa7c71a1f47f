#include <sraudit/properties/arithmetic.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

void audit_arithmetic(Kernel&, Workspace&, const Options&, const Host::Publish&) {
  throw InputError("this is not available");
}

}  // namespace sraudit
