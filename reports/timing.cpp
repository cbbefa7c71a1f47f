#include <sraudit/reports/timing.hpp>

#include <fmt/format.h>
#include <charconv>
#include <cmath>

namespace sraudit {

void Stopwatch::record(std::map<std::string, std::string>& provenance) const {
  const auto elapsed = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start_);
  provenance[seconds_key] = fmt::format("{:.3f}", std::chrono::duration<double>(elapsed).count());
}

std::optional<double> seconds_in(const std::map<std::string, std::string>& provenance) {
  const auto entry = provenance.find(seconds_key);
  if (entry == provenance.end()) return std::nullopt;
  const std::string& text = entry->second;
  double seconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return std::isfinite(seconds) && seconds > 0 ? std::optional(seconds) : std::nullopt;
}

}  // namespace sraudit
