#include <sraudit/cli/identity.hpp>

#include <fmt/format.h>
#include <link.h>
#include <boost/crc.hpp>
#include <filesystem>
#include <fstream>
#include <sraudit/adapters/builtin.hpp>
#include <sraudit/adapters/open.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sstream>
#include <utility>

namespace sraudit::cli {
namespace {

namespace fs = std::filesystem;

/// CRC-64/XZ.
using Crc = boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true>;

std::string hash_of_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  Crc crc;
  std::array<char, 1 << 16> buffer{};
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) crc.process_bytes(buffer.data(), file.gcount());
  if (!file.eof()) throw InputError(fmt::format("cannot read '{}' to identify the kernel", path.string()));
  return fmt::format("{:016x}", crc.checksum());
}

/// The file that holds this code, and the built-in kernels: the command, or the Python extension.
fs::path own_file() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  return object == nullptr || *object->l_name == 0 ? "/proc/self/exe" : object->l_name;
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

/// A shell command's words without their quotes. What it writes to by `>` is left out.
std::vector<std::string> words_of(std::string_view command) {
  std::vector<std::string> words(1);
  char quote = 0;
  bool is_written = false;
  for (const char letter : std::string(command) + ' ') {
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote != 0 || std::string_view(" \t\n;&|<>()=").find(letter) == std::string_view::npos) {
      words.back() += letter;
    } else {
      if (!words.back().empty() && std::exchange(is_written, false)) words.back().clear();
      if (!words.back().empty()) words.emplace_back();
      is_written = is_written || letter == '>';
    }
  }
  return words;
}

/// The program of a command, and every file that it names.
void add_command(std::string_view command, Identity& identity) {
  const std::vector<std::string> words = words_of(command);
  for (const std::string& word : words) {
    if (is_file(word)) identity[fmt::format("contents of '{}'", word)] = hash_of_file(word);
  }
  const char* search = std::getenv("PATH");
  std::istringstream folders(search == nullptr || words.front().find('/') != std::string::npos ? "" : search);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!is_file(fs::path(folder) / words.front())) continue;
    identity["contents of the kernel's program"] = hash_of_file(fs::path(folder) / words.front());
    return;
  }
}

}  // namespace

std::uint64_t checksum(std::string_view bytes) {
  Crc crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

std::set<std::string> loaded_libraries() {
  std::set<std::string> paths;
  const auto add = [](dl_phdr_info* library, std::size_t, void* to) {
    static_cast<std::set<std::string>*>(to)->insert(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

Identity identify(const std::string& name, const Kernel& kernel, const std::set<std::string>& earlier) {
  constexpr std::string_view command_prefix = "exec:";
  Identity identity = kernel.provenance();
  identity["contents of sraudit itself (another version or build)"] = hash_of_file(own_file());
  identity["the kernel"] = name;
  if (name.starts_with(command_prefix)) {
    add_command(std::string_view(name).substr(command_prefix.size()), identity);
  } else if (!name.starts_with(builtin_prefix)) {
    // A file may move, or lie elsewhere on another machine.
    const fs::path path = name.substr(0, name.rfind(':'));
    identity["the kernel"] = name.substr(name.rfind(':') + 1);
    identity["contents of the kernel's file"] = hash_of_file(path);
    if (names_python_kernel(name)) return identity;
    // The system's libraries, a GPU's driver among them, may be updated.
    for (const std::string& library : loaded_libraries()) {
      if (earlier.contains(library) || library.starts_with("/lib") || library.starts_with("/usr/lib") ||
          fs::equivalent(library, path))
        continue;
      identity["contents of the library " + fs::path(library).filename().string()] = hash_of_file(library);
    }
  }
  return identity;
}

std::optional<std::string> difference(const Identity& other, const Identity& own) {
  for (const Identity* side : {&other, &own}) {
    for (const auto& [name, value] : *side) {
      if (other.contains(name) && own.contains(name) && other.at(name) == own.at(name)) continue;
      if (name.starts_with("contents")) return "other " + name;
      if (!other.contains(name)) return "no " + name;
      return fmt::format("{} {}, {}", name, other.at(name),
                         own.contains(name) ? "not " + own.at(name) : "which is left out here");
    }
  }
  return std::nullopt;
}

}  // namespace sraudit::cli
