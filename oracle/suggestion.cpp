#include <sraudit/oracle/suggestion.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <numeric>

namespace sraudit {
namespace {

/// The edits that turn one word into the other, where swapping neighbors is one.
std::size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector rows(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    rows[i][0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      rows[i][j] =
          std::min({rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        rows[i][j] = std::min(rows[i][j], rows[i - 2][j - 2] + 1);
    }
  }
  return rows.back().back();
}

}  // namespace

std::string suggestion(const std::string& word, const std::vector<std::string>& known) {
  constexpr std::size_t longest = 64;
  const auto distance = [&](const std::string& other) {
    return edit_distance(word.substr(0, longest), other.substr(0, longest));
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || distance(*nearest) > std::max<std::size_t>(word.size() / 3, 1)) return "";
  return fmt::format(" (did you mean '{}'?)", *nearest);
}

}  // namespace sraudit
