#include <sraudit/api/matchers.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <ostream>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/reports/text.hpp>

namespace sraudit {
namespace {

ResultMatcher check_has(std::string_view id, Verdict verdict) {
  if (std::ranges::count(all_checks, id, &Term::id) == 0) {
    throw InputError(fmt::format("no check is called '{}': see 'sraudit list checks'", id));
  }
  return {fmt::format("has the verdict {} on {}", name_of(verdict), id),
          [verdict, id = std::string(id)](const Result& result) { return result.check(id).verdict == verdict; }};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Result& result) { return out << '\n' << to_text(result); }

std::ostream& operator<<(std::ostream& out, Verdict verdict) { return out << name_of(verdict); }

void ResultMatcher::DescribeTo(std::ostream* out) const { *out << description_; }

void ResultMatcher::DescribeNegationTo(std::ostream* out) const { *out << "not (" << description_ << ")"; }

ResultMatcher Conforms() {
  return {"passes its audit", [](const Result& result) { return result.verdict == Verdict::pass; }};
}

ResultMatcher PassesCheck(std::string_view id) { return check_has(id, Verdict::pass); }

ResultMatcher FailsCheck(std::string_view id) { return check_has(id, Verdict::fail); }

ResultMatcher BehavesAs(std::string_view rule, int bits) {
  const Identified wanted{std::string(rule == "ideal" ? rule : rule_name(parse_rule(rule))), bits};
  return {fmt::format("behaves as {} with {} bits", rule, bits),
          [wanted](const Result& result) { return result.identified == wanted; }};
}

}  // namespace sraudit
