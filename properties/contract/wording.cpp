#include <sraudit/properties/contract/wording.hpp>

#include <fmt/ranges.h>
#include <array>
#include <cmath>

namespace sraudit {

std::string share_text(const Rational& share) {
  if (share != 0 && share.floor_log2() < -10 && share.abs() == Rational::power_of_two(share.floor_log2())) {
    return fmt::format("{}2^{}", share < 0 ? "-" : "", share.floor_log2());
  }
  const std::string fraction = share.fraction();
  return fraction.size() <= 13 ? fraction : estimate_text(share.to_double());
}

std::string signed_share_text(const Rational& share) { return (share > 0 ? "+" : "") + share_text(share); }

std::string estimate_text(double value) {
  if (value != 1 && std::abs(1 - value) < 0.0005) return "1 - " + estimate_text(1 - value);
  if (value == 0 || std::abs(value) >= 0.005) return fmt::format("{:.4g}", value);
  return fmt::format("{:.2e} ({}2^{:.1f})", value, value < 0 ? "-" : "", std::log2(std::abs(value)));
}

std::string count_text(Wide count) {
  const double log2 = std::log2(static_cast<double>(count));
  if (log2 >= 32 && (count & (count - 1)) == 0) return fmt::format("2^{:.0f}", log2);
  if (log2 >= 50) return fmt::format("2^{:.1f}", log2);
  std::string digits = std::to_string(static_cast<std::uint64_t>(count));
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, ",");
  return digits;
}

std::string duration_text(double seconds) {
  constexpr std::array<std::pair<double, std::string_view>, 4> units{
      {{31'557'600, "years"}, {86'400, "days"}, {3'600, "hours"}, {60, "minutes"}}};
  for (const auto& [length, name] : units) {
    if (seconds >= 2 * length)
      return fmt::format("{} {}", count_text(static_cast<Wide>(std::round(seconds / length))), name);
  }
  return seconds < 1.5 ? "1 second" : fmt::format("{:.0f} seconds", seconds);
}

std::string input_text(const Format& format, Code code) {
  return fmt::format("{} ({})", format.describe(code), format.hex(code));
}

std::string operands_text(const Signature& signature, std::span<const Code> codes) {
  std::string text = "x = " + input_text(signature.from, codes[0]);
  for (std::size_t i = 1; i < std::min(codes.size(), signature.shape.operands.size() + 1); ++i) {
    const Port& port = signature.shape.operands[i - 1];
    text += fmt::format(", {} = {}", port.name, input_text(port.format, codes[i]));
  }
  return text;
}

std::string ranges_text(const std::vector<int>& sorted) {
  constexpr std::size_t most = 6;
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(sorted[first])
                                   : fmt::format("{} to {}", sorted[first], sorted[last]));
  }
  if (ranges.size() > most) return fmt::format("between {} and {}", sorted.front(), sorted.back());
  return fmt::format("{}", fmt::join(ranges, ", "));
}

}  // namespace sraudit
