#include <sraudit/adapters/files/text_lines.hpp>

#include <fmt/format.h>
#include <cerrno>
#include <cstring>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

constexpr std::size_t block = std::size_t{1} << 16;

int leave_open(std::FILE* /*file*/) { return 0; }
int close_file(std::FILE* file) { return std::fclose(file); }

}  // namespace

std::string quoted_text(std::string_view text, std::size_t most) {
  std::string shown = "'";
  for (const char letter : text.substr(0, most))
    shown += letter >= ' ' && letter <= '~' ? std::string(1, letter) : fmt::format("\\x{:02x}", letter & 0xff);
  return shown + (text.size() > most ? "'..." : "'");
}

TextLines::TextLines(const std::string& path)
    : file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), path == "-" ? leave_open : close_file) {
  if (!file_) throw InputError(std::string("cannot be opened: ") + std::strerror(errno));
  refill();
  if (unread_.starts_with("\xff\xfe") || unread_.starts_with("\xfe\xff")) {
    from_utf16_.reset(iconv_open("UTF-8", "UTF-16"));
    undecoded_ = unread_;
    unread_.remove_prefix(unread_.size());
    refill();
  }
  if (unread_.starts_with("\xef\xbb\xbf")) unread_.remove_prefix(3);
  if (unread_.substr(0, 16).find('\0') != std::string_view::npos) {
    throw InputError(
        "is not text in UTF-8, or in UTF-16 with a byte-order mark: unpack an archive, and save a workbook as CSV");
  }
  if (unread_.substr(0, unread_.size() - 1).find('\n') == std::string_view::npos &&
      unread_.find('\r') < unread_.size() - 2) {
    line_end_ = '\r';
  }
}

std::size_t TextLines::read(char* into, std::size_t most) {
  const std::size_t count = std::fread(into, 1, most, file_.get());
  if (std::ferror(file_.get()) != 0) throw InputError(std::string("cannot be read: ") + std::strerror(errno));
  return count;
}

bool TextLines::refill() {
  // Two bytes of UTF-16 make at most three of UTF-8, and a few may be left from the last block.
  std::size_t room = from_utf16_ ? 2 * (undecoded_.size() + block) : block;
  if (!unread_.empty()) std::memmove(buffer_.data(), unread_.data(), unread_.size());
  if (buffer_.size() < unread_.size() + room) buffer_.resize(unread_.size() + room);
  char* const start = buffer_.data() + unread_.size();
  char* end = start;
  if (from_utf16_) {
    undecoded_.append(start, read(start, block));
    char* source = undecoded_.data();
    std::size_t left = undecoded_.size();
    iconv(from_utf16_.get(), &source, &left, &end, &room);
    undecoded_.erase(0, undecoded_.size() - left);
    if (end == start && left > 0) throw InputError("the UTF-16 text is damaged or cut short");
  } else {
    end += read(start, block);
  }
  unread_ = {buffer_.data(), end};
  return end != start;
}

std::optional<std::string_view> TextLines::next() {
  ++number_;
  std::size_t end = unread_.find(line_end_);
  while (end == std::string_view::npos && unread_.size() <= longest_line && refill()) end = unread_.find(line_end_);
  if (unread_.empty()) return std::nullopt;
  is_unended_ = end == std::string_view::npos && !unread_.ends_with('\r');
  std::string_view line = unread_.substr(0, end);
  if (line.size() > longest_line) throw InputError("the line is longer than 1 MiB: a capture has one result to a line");
  unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
  while (line.ends_with('\r') || line.ends_with('\n')) line.remove_suffix(1);
  return line;
}

}  // namespace sraudit
