#include <sraudit/sharing/processes.hpp>

#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

namespace sraudit {
namespace {

std::filesystem::path folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

pid_t parent_of(pid_t process) {
  std::string line;
  std::getline(std::ifstream(folder_of(process) / "stat"), line, '\0');
  // The state and the parent follow the name, which is in brackets and may hold anything.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  fields >> state >> parent;
  return parent;
}

/// An interpreter's script is its first argument that is no option. Empty if that names no file.
std::string script_of(pid_t process) {
  std::ifstream arguments(folder_of(process) / "cmdline");
  std::string word;
  std::getline(arguments, word, '\0');
  while (std::getline(arguments, word, '\0')) {
    std::error_code error;
    if (!word.starts_with('-')) return std::filesystem::canonical(folder_of(process) / "cwd" / word, error);
  }
  return {};
}

}  // namespace

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    const auto process = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (process > 0) children.emplace(parent_of(process), process);
  }
  return children;
}

std::set<std::string> code_of(pid_t process) {
  std::set<std::string> paths;
  std::ifstream maps(folder_of(process) / "maps");
  for (std::string line; std::getline(maps, line);) {
    const std::size_t path = line.find('/');
    const bool is_executable = line.at(line.find(' ') + 3) == 'x';
    if (is_executable && path != std::string::npos) paths.insert(line.substr(path));
  }
  return paths;
}

std::set<std::string> code_of_descendants() {
  const std::multimap<pid_t, pid_t> children = children_by_parent();
  std::set<std::string> paths;
  for (std::vector pending{getpid()}; !pending.empty();) {
    const auto [first, last] = children.equal_range(pending.back());
    pending.pop_back();
    for (auto child = first; child != last; ++child) {
      pending.push_back(child->second);
      paths.merge(code_of(child->second));
      paths.insert(script_of(child->second));
    }
  }
  return paths;
}

}  // namespace sraudit
