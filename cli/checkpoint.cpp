#include <sraudit/cli/checkpoint.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <cstring>
#include <fstream>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view title = "sraudit checkpoint ";

std::string heading(std::string_view books) {
  return fmt::format("{}{}\n{:016x}\n", title, Checkpoint::version, checksum(books));
}

}  // namespace

void Checkpoint::refuse(std::string_view cause) const {
  throw InputError(fmt::format(
      "the checkpoint '{}' {}: it is left as it is; name another file, or delete it, to start afresh", name_, cause));
}

std::optional<Books> Checkpoint::read() const {
  std::error_code error;
  if (!fs::exists(name_, error)) return std::nullopt;
  if (!fs::is_regular_file(name_, error)) throw InputError(fmt::format("--checkpoint '{}' is not a plain file", name_));
  std::ifstream file(name_, std::ios::binary);
  if (!file) refuse(fmt::format("cannot be read ({})", std::strerror(errno)));
  std::string head(heading("").size(), '\0');
  if (file.read(head.data(), std::ssize(head)).gcount() == 0) return std::nullopt;
  if (!head.starts_with(title))
    throw InputError(fmt::format("'{}' is no checkpoint: it is left as it is; give --checkpoint a new file", name_));
  if (file && !head.starts_with(fmt::format("{}{}\n", title, version))) refuse("is from another version of sraudit");
  const std::string books(std::istreambuf_iterator<char>(file), {});
  if (head != heading(books)) refuse("is damaged");
  try {
    return decode_books(books);
  } catch (const std::runtime_error&) {
    refuse("is from another version of sraudit");
  }
}

void Checkpoint::write(const Books& books) {
  const auto start = std::chrono::steady_clock::now();
  std::string bytes = encode(books);
  bytes.insert(0, heading(bytes));
  std::error_code error;
  const fs::path target = fs::weakly_canonical(name_, error);
  const fs::path draft = fs::path(target).concat(fmt::format(".{}.tmp", getpid()));
  std::FILE* file = error ? nullptr : std::fopen(draft.c_str(), "wbe");
  // Without the sync, a machine that loses power could keep the new name and not the new contents.
  bool written = file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                 std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  written = file != nullptr && std::fclose(file) == 0 && written && std::rename(draft.c_str(), target.c_str()) == 0;
  const int cause = errno;
  const auto end = std::chrono::steady_clock::now();
  due_ = end + std::max<std::chrono::nanoseconds>(std::chrono::seconds(1), 9 * (end - start));
  if (written) return;
  if (file != nullptr) fs::remove(draft, error);
  throw InputError(fmt::format("cannot write the checkpoint '{}' ({})", name_, std::strerror(cause)));
}

}  // namespace sraudit::cli
