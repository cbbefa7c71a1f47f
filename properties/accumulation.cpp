#include <sraudit/properties/accumulation.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

void test_accumulation(Session&) {}

}  // namespace sraudit
