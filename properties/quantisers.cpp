#include <sraudit/properties/quantisers.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

void audit_quantiser(Kernel&, Workspace&, const Options&, const Host::Publish&) {
  throw InputError("this is not available");
}

}  // namespace sraudit
