#include <algorithm>
#include <cmath>
#include <sraudit/rapidcheck.hpp>

namespace {

std::int8_t to_int8(float x, std::uint32_t word) {
  if (std::isnan(x)) return 0;
  const double magnitude = std::abs(x);
  const double rounded = std::floor(magnitude) + (word * 0x1p-32 < magnitude - std::floor(magnitude) ? 1 : 0);
  return static_cast<std::int8_t>(std::clamp(std::copysign(rounded, x), -128.0, 127.0));
}

void is_odd_in_x() {
  const auto x = (*sraudit::gen::in_gap("binary32", "int8")).as<float>();
  const auto word = static_cast<std::uint32_t>(*sraudit::gen::word(32));
  RC_PRE(std::abs(x) < 127);
  RC_ASSERT(to_int8(-x, word) == -to_int8(x, word));
}

}  // namespace

int main() {
  sraudit::Callable kernel(to_int8, "binary32", "int8", "bits:32");
  const bool holds = rc::check("gives neighbors", [&] { sraudit::property::gives_neighbors(kernel); }) &&
                     rc::check("keeps integers", [&] { sraudit::property::keeps_exact_values(kernel); }) &&
                     rc::check("saturates", [&] { sraudit::property::overflows_as_allowed(kernel); }) &&
                     rc::check("is odd in x", &is_odd_in_x);
  return holds ? 0 : 1;
}
