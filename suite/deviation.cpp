#include <sraudit/suite/deviation.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/request/values.hpp>
#include <sstream>

namespace sraudit {
namespace {

bool lies_in(const Finding& finding, Region region) { return std::ranges::count(finding.regions, name_of(region)) > 0; }

/// A finding knows its inputs by the binade, so the range must hold each of those whole.
bool lies_within(const Finding& finding, const MagnitudeRange& range) {
  if (finding.regions.empty() || lies_in(finding, Region::nan)) return false;
  if ((range.high && lies_in(finding, Region::infinite)) || (range.low > 0 && lies_in(finding, Region::zero)))
    return false;
  return std::ranges::all_of(finding.exponents, [&](int exponent) {
    return range.low <= Rational::power_of_two(exponent) &&
           (!range.high || Rational::power_of_two(exponent + 1) <= *range.high);
  });
}

/// A user's text that names some of the exponents or regions of a finding must not cover those that it leaves out.
bool names_all_or_none(std::string text, const Finding& finding) {
  std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == ';' || letter == ':'; }, ' ');
  std::istringstream stream(text);
  const std::set<std::string> words(std::istream_iterator<std::string>(stream), {});
  const auto is_named = [&](int exponent) { return words.contains(std::to_string(exponent)); };

  const std::vector<int>& exponents = finding.exponents;
  const bool is_mixed = lies_in(finding, Region::normal) && finding.regions.size() > 1;
  bool names_some = false;
  bool names_all = true;
  for (auto first = exponents.begin(); first != exponents.end();) {
    auto last = std::adjacent_find(first, exponents.end(), [](int one, int next) { return next != one + 1; });
    if (last == exponents.end()) --last;
    names_some = names_some || is_named(*first) || is_named(*last);
    // One end stands for a run of binades, unless that has spread over the edge of the normal range.
    names_all = names_all && (is_mixed ? is_named(*first) && is_named(*last) : is_named(*first) || is_named(*last));
    first = last + 1;
  }
  if (names_some)
    return names_all || (words.contains("between") && is_named(exponents.front()) && is_named(exponents.back()));
  const bool names_others = std::ranges::any_of(finding.regions, [&](const std::string& region) {
    return region != name_of(Region::normal) && text.find(lower_case(region)) != std::string::npos;
  });
  return !is_mixed || words.contains("normal") == names_others;
}

/// The witness is no part of the cause: a wrong result for infinity may well be a NaN.
bool mentions(const Finding& finding, const std::string& written) {
  const std::string text = lower_case(written);
  if (lower_case(finding.message).find(text) != std::string::npos) return true;
  return lower_case(finding.extent).find(text) != std::string::npos && names_all_or_none(text, finding);
}

bool is_about(const KnownDeviation& known, const Check& check) {
  return (known.check.empty() || known.check == check.id) && known.verdict == check.verdict;
}

}  // namespace

bool covers(const KnownDeviation& known, const Check& check, const Finding& finding) {
  const auto is_mentioned = [&](const std::string& text) { return mentions(finding, text); };
  return is_about(known, check) && (known.causes.empty() || std::ranges::count(known.causes, finding.cause) > 0) &&
         (!known.range || lies_within(finding, *known.range)) &&
         (known.findings.empty() || std::ranges::any_of(known.findings, is_mentioned));
}

bool occurs(const KnownDeviation& known, const Check& check) {
  if (!known.names_findings()) return is_about(known, check);
  return std::ranges::any_of(check.findings, [&](const Finding& finding) { return covers(known, check, finding); });
}

std::string keys_for(const Finding& finding, bool is_scaled) {
  std::string keys = fmt::format("cause = \"{}\"", finding.cause);
  if (finding.exponents.empty() || lies_in(finding, Region::nan)) return keys;
  // Next to zero a fault fades from sight, at a binade that depends on the effort and the seed.
  const std::string low = lies_in(finding, Region::zero) || (!is_scaled && lies_in(finding, Region::near_zero))
                              ? "0"
                              : fmt::format("2^{}", finding.exponents.front());
  const std::string high = lies_in(finding, Region::infinite) ? "" : fmt::format("2^{}", finding.exponents.back() + 1);
  return fmt::format("{}, range = \"{}:{}\"", keys, low, high);
}

}  // namespace sraudit
