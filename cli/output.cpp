#include <sraudit/cli/output.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sraudit/oracle/input_error.hpp>
#include <sstream>

namespace sraudit::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& path, const std::string& option, int cause) {
  throw InputError(fmt::format("cannot write '{}' ({}): give {} another file, or - for standard output", path,
                               std::strerror(cause), option));
}

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

/// A pipe or a device is written to, where a file is replaced.
bool is_stream(const std::string& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

/// The file behind any links, whether or not it is there yet.
fs::path target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  for (int links = 0; links < 40 && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  const fs::path folder = fs::canonical(target.parent_path(), error);
  return error ? target : folder / target.filename();
}

fs::path draft_of(const fs::path& target) { return target.parent_path() / fmt::format(".sraudit.{}.tmp", getpid()); }

bool is_same_file(const std::string& one, const std::string& other) {
  if (is_standard_output(one) || is_standard_output(other)) return is_standard_output(one) && is_standard_output(other);
  std::error_code error;
  return !is_stream(one) && (target_of(one) == target_of(other) || fs::equivalent(one, other, error));
}

}  // namespace

void require_writable(const std::string& path, const std::string& option) {
  if (is_standard_output(path)) return;
  if (path.empty()) refuse(path, option, ENOENT);
  std::error_code error;
  if (fs::is_directory(path, error) || path.ends_with('/')) refuse(path, option, EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(path, option, errno);
  if (is_stream(path)) return;
  const fs::path draft = draft_of(target_of(path));
  if (!std::ofstream(draft)) refuse(path, option, errno);
  fs::remove(draft, error);
}

void write_file(const std::string& path, const std::string& contents, const std::string& option) {
  if (is_standard_output(path)) {
    if (!(std::cout << contents << std::flush)) throw InputError("cannot write to standard output");
    return;
  }
  const fs::path target = is_stream(path) ? fs::path(path) : target_of(path);
  const fs::path draft = is_stream(path) ? target : draft_of(target);
  std::ofstream file(draft);
  std::error_code error;
  if (fs::is_regular_file(target, error)) fs::permissions(draft, fs::status(target, error).permissions(), error);
  file << contents;
  file.close();
  if (file && (draft == target || std::rename(draft.c_str(), target.c_str()) == 0)) return;
  const int cause = errno;
  if (draft != target) fs::remove(draft, error);
  refuse(path, option, cause);
}

Output::Output(std::map<Form, std::string> paths, std::map<std::string, std::string> fields)
    : paths_(std::move(paths)), fields_(std::move(fields)) {
  for (const auto& [form, path] : paths_) {
    require_writable(path, option_of(form));
    for (const auto& [earlier, other] : paths_) {
      if (earlier < form && is_same_file(path, other)) {
        throw InputError(fmt::format("{} and {} both write to {}: give each its own file", option_of(earlier),
                                     option_of(form), is_standard_output(path) ? "standard output" : "'" + path + "'"));
      }
    }
  }
}

void Output::protect(const std::string& input) const {
  std::vector<std::string> files{input, input.substr(0, input.rfind(':'))};
  if (input.starts_with("exec:")) {
    std::istringstream words(input.substr(5));
    for (std::string word; words >> word;) files.push_back(word);
  }
  for (const std::string& file : files) {
    for (const auto& [form, path] : paths_) {
      std::error_code error;
      if (!is_standard_output(path) && fs::is_regular_file(file, error) && fs::equivalent(path, file, error))
        throw InputError(fmt::format("{} would overwrite the input '{}': give it another file", option_of(form), file));
    }
  }
}

bool Output::wants_text() const {
  return std::ranges::none_of(paths_, [](const auto& entry) { return is_standard_output(entry.second); });
}

void Output::write(const std::string& text, const std::function<std::string(Form)>& render) const {
  std::string failure;
  std::string printed = text;
  // Files come first: a reader that closes the pipe early ends this process.
  for (const auto& [form, path] : paths_) {
    try {
      is_standard_output(path) ? void(printed = render(form)) : write_file(path, render(form), option_of(form));
    } catch (const InputError& error) {
      failure = error.what();
    }
  }
  write_file("-", printed, {});
  if (!failure.empty()) throw InputError(failure);
}

void Output::write(const std::string& text, const std::string& json) const {
  write(text, [&](Form) { return json; });
}

}  // namespace sraudit::cli
