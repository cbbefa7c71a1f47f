#include <sraudit/cli/identity.hpp>

#include <fmt/format.h>
#include <link.h>
#include <algorithm>
#include <boost/crc.hpp>
#include <filesystem>
#include <fstream>
#include <sraudit/adapters/builtin.hpp>
#include <sraudit/adapters/open.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/provenance.hpp>
#include <sstream>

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

/// The modules and packages in `folder` that a Python file names, and those that they name. A name need not be in an
/// import, as one too many costs only a fresh start.
void add_modules(const fs::path& source, const fs::path& folder, Identity& identity) {
  std::ifstream file(source, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_' && letter < 0x80; }, ' ');
  std::istringstream words(text);
  const auto add = [&](const fs::path& module) {
    const std::string key = "contents of the module " + module.lexically_relative(folder).string();
    std::error_code error;
    if (module.extension() != ".py" || !is_file(module) || identity.contains(key)) return;
    if (fs::equivalent(module, source, error)) return;
    identity[key] = hash_of_file(module);
    add_modules(module, folder, identity);
  };
  for (const std::string& name : std::set<std::string>(std::istream_iterator<std::string>(words), {})) {
    add(folder / (name + ".py"));
    if (!is_file(folder / name / "__init__.py")) continue;
    for (const fs::path& module :
         fs::recursive_directory_iterator(folder / name, fs::directory_options::skip_permission_denied))
      add(module);
  }
}

/// A Python file may import from its own folder, from the one that holds its package, and from the working folder.
void add_imports(const fs::path& path, Identity& identity) {
  if (path.extension() != ".py") return;
  fs::path folder = fs::absolute(path).lexically_normal().parent_path();
  add_modules(path, folder, identity);
  while (folder.has_relative_path() && is_file(folder / "__init__.py")) folder = folder.parent_path();
  for (const fs::path& other : {folder, fs::current_path()}) add_modules(path, other, identity);
}

/// The program of a command, and every file that it names.
void add_command(std::string_view command, Identity& identity) {
  const std::vector<std::string> words = command_words(command);
  for (const std::string& word : words) {
    if (!is_file(word)) continue;
    identity[fmt::format("contents of '{}'", word)] = hash_of_file(word);
    add_imports(word, identity);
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
    add_imports(path, identity);
    // The system's libraries, a GPU's driver among them, may be updated.
    for (const std::string& library : loaded_libraries()) {
      if (earlier.contains(library) || library.starts_with("/lib") || library.starts_with("/usr/lib") ||
          !is_file(library) || fs::equivalent(library, path))
        continue;
      // Two Python packages may each have a library of one name.
      identity["contents of the library " + fs::path(library).filename().string()] += hash_of_file(library);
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
