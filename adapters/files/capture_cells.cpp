#include <sraudit/adapters/files/capture_cells.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

namespace sraudit {
namespace {

/// Splits a line that has no quotes, blanks or empty last cell, as nearly every line of a large capture is.
bool split_plain(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t each = 0x0101010101010101;
  if (line.size() < 8) return false;
  cells.clear();
  const char* start = line.data();
  // Eight letters at a time, of which the last eight may overlap those before them.
  for (std::size_t done = 0; done < line.size(); done += 8) {
    const std::size_t from = std::min(done, line.size() - 8);
    std::uint64_t letters = 0;
    std::memcpy(&letters, line.data() + from, 8);
    const std::uint64_t ascii = letters & 0x7f * each;
    const std::uint64_t separators = ~((ascii ^ separator * each) + 0x7f * each);
    const std::uint64_t unprintable = ~(ascii + (0x7f - '"') * each) | (ascii + each) | letters;
    for (auto marks = ((separators | unprintable) & 0x80 * each) >> 8 * (done - from); marks != 0; marks &= marks - 1) {
      const char* letter = line.data() + done + std::countr_zero(marks) / 8;
      if (*letter != separator || letter == start) return false;
      cells.emplace_back(start, letter);
      start = letter + 1;
    }
  }
  cells.emplace_back(start, line.data() + line.size());
  return !cells.back().empty();
}

}  // namespace

std::string_view trimmed_cell(std::string_view text) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  for (std::size_t size = 0;
       size != text.size() && !text.empty() && !(is_plain(text.front()) && is_plain(text.back()));) {
    size = text.size();
    for (const std::string_view space : {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf", "\x1a"}) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  if (split_plain(line, separator, cells)) return true;
  cells.clear();
  const bool has_quotes = line.find('"') != std::string_view::npos;
  for (std::size_t start = 0; start <= line.size();) {
    if (separator == ' ') start = std::min(line.find_first_not_of(" \t", start), line.size());
    std::size_t end = start;
    // A spreadsheet keeps digits as text with ="0010".
    std::size_t open =
        has_quotes ? line.find_first_not_of(separator == '\t' ? " " : " \t", start) : std::string_view::npos;
    if (open != std::string_view::npos && line.substr(open).starts_with("=\"")) ++open;
    const bool is_quoted = open != std::string_view::npos && line[open] == '"';
    if (is_quoted) {
      for (end = open; end < line.size() && line[end] == '"'; ++end) {
        if (end = line.find('"', end + 1); end == std::string_view::npos) return false;
      }
    }
    const std::size_t closed = end;
    end = std::min(separator == ' ' ? line.find_first_of(" \t", end) : line.find(separator, end), line.size());
    const bool is_all_quoted = is_quoted && trimmed_cell(line.substr(closed, end - closed)).empty();
    cells.push_back(
        trimmed_cell(is_all_quoted ? line.substr(open + 1, closed - open - 2) : line.substr(start, end - start)));
    start = end + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return true;
}

bool is_comment(std::string_view line, char separator) {
  line = trimmed_cell(line);
  if (line.starts_with('"')) line.remove_prefix(1);
  if (!line.starts_with('#')) return line.starts_with("//");
  const std::string_view cell = line.substr(0, line.find_first_of(std::string{separator, '"'}));
  const bool is_error =
      cell.find(' ') == std::string_view::npos && (cell == "#N/A" || cell.ends_with('!') || cell.ends_with('?'));
  const bool is_too_wide = cell.starts_with("###") && cell.find_first_not_of('#') == std::string_view::npos &&
                           line.find_first_of("0123456789") != std::string_view::npos && separator != ' ';
  return !is_error && !is_too_wide;
}

}  // namespace sraudit
