#include <sraudit/cli/output.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& path) {
  throw InputError(fmt::format("cannot write '{}' ({}): give --json another file, or - for standard output", path,
                               std::strerror(errno)));
}

/// A pipe or a device is written to, where a file is replaced.
bool is_stream(const fs::path& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

void write_file(const std::string& path, const std::string& contents) {
  std::error_code error;
  const fs::path target = is_stream(path) ? fs::path(path) : fs::weakly_canonical(path, error);
  const fs::path draft = is_stream(path) ? target : fs::path(target).concat(fmt::format(".{}.tmp", getpid()));
  std::ofstream file(draft);
  file << contents;
  file.close();
  if (file && (draft == target || std::rename(draft.c_str(), target.c_str()) == 0)) return;
  const int cause = errno;
  if (draft != target) fs::remove(draft, error);
  errno = cause;
  refuse(path);
}

}  // namespace

Output::Output(std::optional<std::string> json_path) : json_path_(std::move(json_path)) {
  if (!json_path_ || json_path_ == "-") return;
  std::error_code error;
  const fs::path path = fs::absolute(*json_path_, error);
  errno = EISDIR;
  if (fs::is_directory(path, error) || access((is_stream(path) ? path : path.parent_path() / ".").c_str(), W_OK) != 0)
    refuse(*json_path_);
}

void Output::write(const std::string& text, const std::string& json) const {
  if (!(std::cout << (wants_text() ? text : json) << std::flush)) throw InputError("cannot write to standard output");
  if (wants_json() && wants_text()) write_file(*json_path_, json);
}

}  // namespace sraudit::cli
