#include <sraudit/properties/figures.hpp>

#include <sraudit/oracle/input_error.hpp>

namespace sraudit {

void gather_figures(Session&) {}

}  // namespace sraudit
