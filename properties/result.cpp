#include <sraudit/properties/result.hpp>

#include <algorithm>
#include <stdexcept>

namespace sraudit {

const Check& Result::check(std::string_view id) const {
  const auto found = std::ranges::find(checks, id, &Check::id);
  if (found == checks.end()) throw std::out_of_range("no check is called " + std::string(id));
  return *found;
}

void Result::settle() {
  const auto any = [&](Verdict wanted) { return std::ranges::count(checks, wanted, &Check::verdict) > 0; };
  verdict = any(Verdict::fail) ? Verdict::fail : any(Verdict::inconclusive) ? Verdict::inconclusive : Verdict::pass;
}

}  // namespace sraudit
