#include <sraudit/properties/result.hpp>

#include <algorithm>
#include <cmath>
#include <sraudit/oracle/rational.hpp>
#include <sraudit/properties/findings/consequence.hpp>
#include <sraudit/properties/findings/provenance.hpp>
#include <stdexcept>

namespace sraudit {

double magnitude_of(const std::optional<Quantity>& quantity) {
  if (!quantity) return 0;
  const auto* exact = std::get_if<std::string>(&*quantity);
  return std::abs(exact != nullptr ? Rational::parse(*exact).to_double() : std::get<double>(*quantity));
}

const Check& Result::check(std::string_view id) const {
  const auto found = std::ranges::find(checks, id, &Check::id);
  if (found == checks.end()) throw std::out_of_range("no check is called " + std::string(id));
  return *found;
}

void Result::settle() {
  const auto any = [&](Verdict wanted) { return std::ranges::count(checks, wanted, &Check::verdict) > 0; };
  // Where no check applies, nothing has passed.
  const bool is_open = any(Verdict::inconclusive) || !any(Verdict::pass);
  verdict = any(Verdict::fail) ? Verdict::fail : is_open ? Verdict::inconclusive : Verdict::pass;
  matters = consequence_of(*this);
  // An operation names its rule after the provenance is made, and slots that differ or an interruption withdraw it.
  if (const auto entry = provenance.find("algorithm_identified"); entry != provenance.end())
    entry->second = identified_text(*this);
}

}  // namespace sraudit
