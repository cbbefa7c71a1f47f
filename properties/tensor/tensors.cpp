#include <sraudit/properties/tensor/tensors.hpp>

namespace sraudit {

void test_tensors(Prober& /*prober*/, bool /*judges_results*/) {}

}  // namespace sraudit
