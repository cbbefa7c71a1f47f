#include <sraudit/sharing/checkpoint.hpp>

#include <fmt/format.h>
#include <fstream>
#include <sraudit/adapters/files/whole_files.hpp>
#include <sraudit/adapters/limits.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/sharing/checksum.hpp>

namespace sraudit {
namespace {

namespace fs = std::filesystem;

std::string heading(std::string_view books, int format) {
  return fmt::format("{}{}\n{}\n", checkpoint_title, format, checksum(books));
}

}  // namespace

void Checkpoint::refuse(std::string_view cause) const {
  throw InputError(fmt::format(
      "the checkpoint '{}' {}: it is left as it is; name another file, or delete it, to start afresh", name_, cause));
}

std::string Checkpoint::with_heading(std::string_view books, int format) {
  return heading(books, format).append(books);
}

std::optional<Books> Checkpoint::parse(std::string_view bytes) const {
  if (bytes.empty()) return std::nullopt;
  if (!bytes.starts_with(checkpoint_title))
    throw InputError(fmt::format("'{}' is no checkpoint: it is left as it is; give --checkpoint a new file", name_));
  const std::size_t heading_size = heading("", version).size();
  if (bytes.size() < heading_size) refuse("is damaged");
  const int format = bytes[checkpoint_title.size()] == '2' ? 2 : version;
  if (!bytes.starts_with(fmt::format("{}{}\n", checkpoint_title, format))) refuse("is from another version of sraudit");
  const std::string_view books = bytes.substr(heading_size);
  if (!bytes.starts_with(heading(books, format))) refuse("is damaged");
  try {
    return format == 2 ? decode_books_of_format_2(books) : decode_books(books);
  } catch (const std::runtime_error&) {
    refuse("is from another version of sraudit");
  }
}

std::optional<Books> Checkpoint::read() const {
  std::error_code error;
  if (!fs::exists(name_, error)) return std::nullopt;
  if (!fs::is_regular_file(name_, error)) throw InputError(fmt::format("--checkpoint '{}' is not a plain file", name_));
  std::ifstream file(name_, std::ios::binary);
  if (!file) refuse(fmt::format("cannot be read ({})", std::generic_category().message(errno)));
  std::string bytes(checkpoint_title.size(), '\0');
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  // A file that was named by mistake may be of any size.
  if (bytes == checkpoint_title) bytes.append(std::istreambuf_iterator<char>(file), {});
  return parse(bytes);
}

void Checkpoint::write(const Books& books) {
  const auto start = std::chrono::steady_clock::now();
  const std::error_code error = replace_file(name_, with_heading(encode(books)));
  const auto end = std::chrono::steady_clock::now();
  due_ = end + std::max<std::chrono::nanoseconds>(std::chrono::seconds(1), 9 * (end - start));
  if (!error) return;
  const std::string failure = fmt::format("cannot write the checkpoint '{}'", name_);
  throw InputError(
      limit_behind(std::system_error(error, failure)).value_or(fmt::format("{} ({})", failure, error.message())));
}

}  // namespace sraudit
