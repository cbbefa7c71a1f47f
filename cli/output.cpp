#include <sraudit/cli/output.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sraudit/adapters/kernel_files.hpp>
#include <sraudit/cli/files.hpp>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& path, const std::string& option, int cause) {
  throw InputError(fmt::format("cannot write '{}' ({}): give {} another file, or - for standard output", path,
                               std::generic_category().message(cause), option));
}

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

/// A pipe or a device is written to, where a file is replaced.
bool is_stream(const std::string& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

bool collide(const std::string& one, const std::string& other) {
  if (is_standard_output(one) || is_standard_output(other)) return is_standard_output(one) && is_standard_output(other);
  return !is_stream(one) && is_same_file(one, other);
}

void require_writable(const std::string& path, const std::string& option) {
  if (is_standard_output(path)) return;
  if (path.empty()) refuse(path, option, ENOENT);
  std::error_code error;
  if (fs::is_directory(path, error) || path.ends_with('/')) refuse(path, option, EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(path, option, errno);
  if (is_stream(path)) return;
  if (const std::error_code obstacle = obstacle_to_replacing(path)) refuse(path, option, obstacle.value());
}

}  // namespace

void write_file(const std::string& path, const std::string& contents, const std::string& option) {
  if (is_standard_output(path)) {
    if (!(std::cout << contents << std::flush)) throw InputError("cannot write to standard output");
  } else if (is_stream(path)) {
    if (!(std::ofstream(path) << contents << std::flush)) refuse(path, option, errno);
  } else if (const std::error_code error = replace_file(path, contents)) {
    refuse(path, option, error.value());
  }
}

Output::Output(std::map<Form, std::string> paths, std::map<std::string, std::string> fields)
    : paths_(std::move(paths)), fields_(std::move(fields)) {
  for (const auto& [form, path] : paths_) {
    require_writable(path, option_of(form));
    for (const auto& [earlier, other] : paths_) {
      if (earlier < form && collide(path, other)) {
        throw InputError(fmt::format("{} and {} both write to {}: give each its own file", option_of(earlier),
                                     option_of(form), is_standard_output(path) ? "standard output" : "'" + path + "'"));
      }
    }
  }
}

void Output::protect(const std::string& input) const {
  std::vector<std::string> files = files_of_kernel(input);
  files.push_back(input);
  for (const std::string& file : files) {
    for (const auto& [form, path] : paths_) {
      std::error_code error;
      if (!is_standard_output(path) && fs::is_regular_file(file, error) && is_same_file(path, file))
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
