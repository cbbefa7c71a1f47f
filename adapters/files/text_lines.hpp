#pragma once

#include <iconv.h>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sraudit {

/// The start of a text from outside, in quotes and safe to show.
std::string quoted_text(std::string_view text, std::size_t most = 40);

/// The lines of a file or a pipe, in UTF-8. A byte-order mark may declare UTF-16, and lines end in LF, CRLF or CR.
class TextLines {
 public:
  static constexpr std::size_t longest_line = std::size_t{1} << 20;

  /// "-" is standard input. Throws InputError, as `next` does.
  explicit TextLines(const std::string& path);

  /// The next line without its end. It lasts until the next call.
  std::optional<std::string_view> next();
  /// Of the last line that was asked for, counted from 1.
  std::uint64_t number() const { return number_; }
  /// Whether the file ended within that line.
  bool is_unended() const { return is_unended_; }

 private:
  /// Moves what is unread to the front, and adds to it. Returns false at the end of the file.
  bool refill();
  std::size_t read(char* into, std::size_t most);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unique_ptr<void, int (*)(iconv_t)> from_utf16_{nullptr, iconv_close};
  std::string undecoded_;
  std::vector<char> buffer_;
  std::string_view unread_;
  char line_end_ = '\n';
  std::uint64_t number_ = 0;
  bool is_unended_ = false;
};

}  // namespace sraudit
