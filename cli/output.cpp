#include <sraudit/cli/output.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sraudit/adapters/files/streams.hpp>
#include <sraudit/adapters/files/whole_files.hpp>
#include <sraudit/adapters/kernel_files.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/sharing/checkpoint.hpp>

namespace sraudit::cli {
namespace {

namespace fs = std::filesystem;

std::optional<int> descriptor_of(const std::string& path) {
  return path == "-" ? STDOUT_FILENO : descriptor_named_by(path);
}

bool is_standard_output(const std::string& path) { return descriptor_of(path) == STDOUT_FILENO; }

/// An open descriptor, a pipe or a device is written to, where a file is replaced.
bool is_replaced(const std::string& path) {
  std::error_code error;
  return !descriptor_of(path) && !fs::is_other(path, error);
}

/// Whether what is written to `output` reaches that file, which need not be there yet. A device can take any number.
bool lands_on(const std::string& output, const fs::path& file) {
  std::error_code error;
  return !fs::is_other(file, error) && is_same_file(output == "-" ? "/dev/stdout" : output, file);
}

[[noreturn]] void refuse(const std::string& path, const std::string& option, int cause) {
  const std::string remedy = cause == EFBIG ? "raise the limit on file size (ulimit -f)"
                             : is_standard_output(path)
                                 ? "send it elsewhere"
                                 : fmt::format("give {} another file, or - for standard output", option);
  throw InputError(fmt::format("cannot write {} ({}): {}",
                               is_standard_output(path) ? "to standard output" : "'" + path + "'",
                               std::generic_category().message(cause), remedy));
}

void require_writable(const std::string& path, const std::string& option) {
  if (const auto descriptor = descriptor_of(path)) {
    if (!is_open_for_writing(*descriptor)) refuse(path, option, EBADF);
    return;
  }
  if (path.empty()) refuse(path, option, ENOENT);
  std::error_code error;
  if (fs::is_directory(path, error) || path.ends_with('/')) refuse(path, option, EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(path, option, errno);
  if (!is_replaced(path)) return;
  if (const std::error_code obstacle = obstacle_to_replacing(path)) refuse(path, option, obstacle.value());
}

/// Replacing the file would lose all that the stream wrote to it.
void require_no_stream_to(const std::string& path, const std::string& option) {
  for (const auto& [stream, name] : {std::pair("/dev/stdout", "output"), {"/dev/stderr", "error"}}) {
    if (lands_on(stream, path))
      throw InputError(
          fmt::format("{} and standard {} both write to '{}': give each its own file", option, name, path));
  }
}

/// Whether the file is empty or absent, or has the name or the opening of that form. The inputs that no argument
/// names, such as a module that the kernel imports or a capture that comes through a pipe, have neither.
bool is_meant_for(Form form, const fs::path& path) {
  struct Marks {
    const char* extension;
    const char* opening;
  };
  const auto [extension, opening] = std::array{Marks{R"(\.json)", R"(\{\s*")"}, Marks{R"(\.html?)", "<!DOCTYPE html>"},
                                               Marks{R"(\.md|\.markdown)", R"(## (\S+ )?(PASS|FAIL|INCONCLUSIVE): )"},
                                               Marks{R"(\.xml)", R"(<\?xml )"}}
                                        .at(static_cast<std::size_t>(form));
  std::error_code error;
  if (!fs::exists(path, error) || fs::is_empty(path, error)) return true;
  std::string head(64, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  if (head.starts_with(checkpoint_title)) return false;
  return std::regex_match(target_of(path).extension().string(), std::regex(extension, std::regex::icase)) ||
         std::regex_search(head, std::regex(opening), std::regex_constants::match_continuous);
}

}  // namespace

void write_file(const std::string& path, const std::string& contents, const std::string& option) {
  std::error_code error;
  if (const auto descriptor = descriptor_of(path)) {
    error = write_all(*descriptor, contents);
  } else if (is_replaced(path)) {
    error = replace_file(path, contents);
  } else if (!(std::ofstream(path) << contents << std::flush)) {
    error.assign(errno, std::generic_category());
  }
  if (error == std::errc::broken_pipe && is_standard_output(path)) throw ReaderGone{};
  if (error) refuse(path, option, error.value());
}

Output::Output(std::map<Form, std::string> paths, std::map<std::string, std::string> fields,
               const std::vector<std::string>& inputs)
    : paths_(std::move(paths)), fields_(std::move(fields)) {
  for (const std::string& input : inputs) protect(input);
  for (const auto& [form, path] : paths_) {
    require_writable(path, option_of(form));
    for (const auto& [earlier, other] : paths_) {
      const bool both_print = is_standard_output(path) && is_standard_output(other);
      if (earlier < form && (both_print || lands_on(path, other == "-" ? "/dev/stdout" : other))) {
        throw InputError(fmt::format("{} and {} both write to {}: give each its own file", option_of(earlier),
                                     option_of(form), both_print ? "standard output" : "'" + path + "'"));
      }
    }
    if (!is_replaced(path)) continue;
    require_no_stream_to(path, option_of(form));
    if (!is_meant_for(form, path)) {
      throw InputError(
          fmt::format("{} would overwrite '{}', which is no report of that form: give it another file, or - for "
                      "standard output",
                      option_of(form), path));
    }
  }
}

void Output::protect(const std::string& input) const {
  std::vector<std::string> files = files_of_kernel(input);
  // A command's /dev/stdout is its own, and not ours.
  std::erase_if(files, [](const std::string& file) { return descriptor_named_by(file).has_value(); });
  files.push_back(input == "-" ? "/dev/stdin" : input);
  for (const std::string& file : files) {
    if (std::error_code error; !fs::is_regular_file(file, error)) continue;
    for (const auto& [form, path] : paths_) {
      if (lands_on(path, file)) {
        throw InputError(fmt::format("{} would overwrite the input '{}': give it another file", option_of(form),
                                     input == "-" ? path : file));
      }
    }
    if (lands_on("-", file))
      throw InputError(fmt::format("standard output goes to the input '{}': send it elsewhere", file));
  }
}

void Output::protect_checkpoint(const std::string& checkpoint) const {
  for (const auto& [form, path] : paths_) {
    if (lands_on(path, checkpoint))
      throw InputError(fmt::format("--checkpoint and {} name the same file: give each its own", option_of(form)));
  }
  require_no_stream_to(checkpoint, "--checkpoint");
}

bool Output::wants_text() const {
  return std::ranges::none_of(paths_, [](const auto& entry) { return is_standard_output(entry.second); });
}

void Output::write(const std::string& text, const std::function<std::string(Form)>& render) const {
  std::string failure;
  const auto attempt = [&](const std::string& path, const std::string& contents, const std::string& option) {
    try {
      write_file(path, contents, option);
    } catch (const InputError& error) {
      if (failure.empty()) failure = error.what();
    } catch (const ReaderGone&) {
      return;
    }
  };
  std::string printed = is_open_for_writing(STDOUT_FILENO) ? text : "";
  // Files come first: a pager may take its time.
  for (const auto& [form, path] : paths_)
    is_standard_output(path) ? void(printed = render(form)) : attempt(path, render(form), option_of(form));
  attempt("-", printed, {});
  if (!failure.empty()) throw InputError(failure);
}

void Output::write(const std::string& text, const std::string& json) const {
  write(text, [&](Form) { return json; });
}

}  // namespace sraudit::cli
