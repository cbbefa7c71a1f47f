#include <sraudit/adapters/kernel_files.hpp>

#include <wordexp.h>
#include <algorithm>
#include <filesystem>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/pipe/process.hpp>
#include <sstream>
#include <utility>

namespace sraudit {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

/// What the shell makes of a word, as far as that needs no command to be run.
std::vector<std::string> expanded(const std::string& word) {
  wordexp_t expansion{};
  if (wordexp(word.c_str(), &expansion, WRDE_NOCMD) != 0) return {};
  std::vector<std::string> words(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
  wordfree(&expansion);
  return words;
}

/// The words of a command as they are typed, but for those after `>`.
std::vector<std::string> typed_words(const std::string& text) {
  const std::string command = text + ' ';
  std::vector<std::string> words(1);
  char quote = 0;
  bool is_written = false;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char letter = command[i];
    if (quote != 0 || std::string_view(" \t\n;&|<>()=").find(letter) == std::string_view::npos) {
      words.back() += letter;
      if (letter == '\\' && quote != '\'') words.back() += command[++i];
      if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) quote = quote == 0 ? letter : '\0';
    } else {
      if (!words.back().empty() && std::exchange(is_written, false)) words.back().clear();
      if (!words.back().empty()) words.emplace_back();
      is_written = is_written || letter == '>';
    }
  }
  return words;
}

/// A word may hold a command for another shell, as after `sh -c`, or an option and its value, as in `-cconfig`.
void add_words(const std::string& command, int shells, std::vector<std::string>& words) {
  std::error_code error;
  for (const std::string& typed : typed_words(command)) {
    for (const std::string& word : expanded(typed)) {
      words.push_back(word);
      if (word.size() > 2 && word[0] == '-' && word[1] != '-') words.push_back(word.substr(2));
      if (shells > 1 && word.find_first_of(" \t\n$~*") != std::string::npos && !fs::exists(word, error))
        add_words(word, shells - 1, words);
    }
  }
}

/// The words of an `exec:` command. Other kernels have none.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  if (name.starts_with(process_prefix)) add_words(std::string(name.substr(process_prefix.size())), 3, words);
  return words;
}

}  // namespace

std::vector<std::string> files_of_kernel(std::string_view name) {
  std::vector<std::string> files;
  const auto add = [&](const fs::path& path) {
    if (is_file(path) && std::ranges::count(files, path.string()) == 0) files.push_back(path);
  };
  if (!name.starts_with(builtin_prefix) && !name.starts_with(process_prefix)) add(name.substr(0, name.rfind(':')));
  fs::path folder;
  bool is_folder = false;
  for (const std::string& word : words_of(name)) {
    if (word == "--") continue;
    if (std::exchange(is_folder, word == "cd")) folder /= word;
    add(folder / word);
  }
  return files;
}

std::vector<std::string> programs_of_kernel(std::string_view name) {
  const char* search = std::getenv("PATH");
  std::vector<std::string> programs;
  for (const std::string& word : words_of(name)) {
    std::istringstream folders(search == nullptr || word.find('/') != std::string::npos ? "" : search);
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (!is_file(fs::path(folder) / word)) continue;
      programs.push_back(fs::path(folder) / word);
      break;
    }
  }
  return programs;
}

}  // namespace sraudit
