#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

/// How long a result took by the clock. It is kept in the provenance, for JUnit.
namespace sraudit {

inline constexpr const char* seconds_key = "seconds";

/// Runs from when it is made.
class Stopwatch {
 public:
  /// Rounds up to a millisecond.
  void record(std::map<std::string, std::string>& provenance) const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Empty if no time was recorded.
std::optional<double> seconds_in(const std::map<std::string, std::string>& provenance);

}  // namespace sraudit
