#include <sraudit/sharing/identity.hpp>

#include <fmt/format.h>
#include <link.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/files/whole_files.hpp>
#include <sraudit/adapters/kernel_files.hpp>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/sharing/checksum.hpp>
#include <sraudit/sharing/processes.hpp>
#include <sstream>
#include <utility>

namespace sraudit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view contents = "contents of ";

std::string contents_of(std::string_view what, const std::string& name = {}) {
  return std::string(contents).append(what).append(name);
}

const std::string own_program = contents_of("sraudit itself (another version or build)");
const std::string any_module = contents_of("the module ");
const std::string kernel_name = "the kernel";

/// The name of a module's outermost package, or the name itself.
std::string_view package_of(std::string_view name) {
  return name.starts_with(any_module) ? name.substr(0, name.find_first_of("./")) : name;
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
    const std::string key = any_module + module.lexically_relative(folder).string();
    if (module.extension() != ".py" || !is_file(module) || identity.contains(key)) return;
    if (is_same_file(module, source)) return;
    identity[key] = checksum_of_file(module);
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

/// A Python file may import from its own folder, from the one that holds its package, from the working folder and from
/// those of PYTHONPATH.
void add_named_modules(const fs::path& source, Identity& identity) {
  if (source.extension() != ".py") return;
  fs::path folder = fs::absolute(source).lexically_normal().parent_path();
  add_modules(source, folder, identity);
  while (folder.has_relative_path() && is_file(folder / "__init__.py")) folder = folder.parent_path();
  for (const fs::path& other : {folder, fs::current_path()}) add_modules(source, other, identity);
  const char* search = std::getenv("PYTHONPATH");
  std::istringstream further(search == nullptr ? "" : search);
  for (std::string other; std::getline(further, other, ':');) add_modules(source, other, identity);
}

/// A script that has been read, or has handed over to another program, leaves no trace in a process.
void add_command(const std::string& name, Identity& identity) {
  for (const std::string& file : files_of_kernel(name)) {
    identity[contents_of("'" + file + "'")] = checksum_of_file(file);
    add_named_modules(file, identity);
  }
  for (const fs::path program : programs_of_kernel(name))
    identity[contents_of("the program ", program.filename())] = checksum_of_file(program);
}

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* library, std::size_t, void* to) {
    static_cast<std::vector<std::string>*>(to)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

}  // namespace

KernelCode::KernelCode() { seen_ = code_of(getpid()); }

Identity KernelCode::identify(const std::string& name, const Kernel& kernel) {
  Identity identity = kernel.provenance();
  identity[own_program] = checksum_of_file(own_file());
  identity[kernel_name] = name;
  if (name.starts_with(process_prefix)) {
    add_command(name, identity);
  } else if (!name.starts_with(builtin_prefix)) {
    // A file may move, or lie elsewhere on another machine.
    const fs::path path = name.substr(0, name.rfind(':'));
    identity[kernel_name] = name.substr(name.rfind(':') + 1);
    identity[contents_of("the kernel's file")] = checksum_of_file(path);
    for (const auto& [what, file] : new_files(kernel, loaded_libraries())) {
      if (!is_same_file(file.path, path)) identity[what] = file.checksum;
    }
    // Python can also run a file without importing it.
    add_named_modules(path, identity);
  }
  return identity;
}

LoadedFiles KernelCode::newly_loaded(const Kernel& kernel) {
  // The loader's list has the names that libraries were asked for by. It misses those of another folder or namespace.
  std::vector<std::string> code = loaded_libraries();
  std::ranges::copy(code_of(getpid()), std::back_inserter(code));
  if (!std::exchange(has_seen_descendants_, true)) std::ranges::copy(code_of_descendants(), std::back_inserter(code));
  return new_files(kernel, code);
}

LoadedFiles KernelCode::new_files(const Kernel& kernel, const std::vector<std::string>& code) {
  const auto is_new = [&](const std::string& path) {
    if (seen_.contains(path)) return false;
    std::error_code error;
    const bool is_unknown = seen_.insert(fs::canonical(path, error)).second;
    seen_.insert(path);
    return is_unknown && is_file(path);
  };
  const auto loaded = [](const fs::path& path) { return LoadedFile{fs::absolute(path), checksum_of_file(path)}; };
  LoadedFiles files;
  if (const auto* importer = dynamic_cast<const ImportsModules*>(&kernel)) {
    for (const auto& [name, path] : importer->modules()) {
      if (is_new(path)) files[any_module + name] = loaded(path);
    }
  }
  for (const std::string& path : code) {
    // The system's libraries, a GPU's driver among them, may be updated.
    if (path.starts_with("/lib") || path.starts_with("/usr/lib") || !is_new(path)) continue;
    // Two Python packages may each have a library of one name.
    std::string name = fs::path(path).filename();
    while (!library_names_.insert(name).second) name += '\'';
    files[contents_of("the library ", name)] = loaded(path);
  }
  return files;
}

bool is_option(std::string_view name) { return name.starts_with("--"); }

bool is_part_of_sraudit(std::string_view name) {
  return name == own_program || package_of(name) == any_module + "sraudit";
}

std::set<std::string> differing(const Identity& one, const Identity& other) {
  std::set<std::string> names;
  for (const Identity* side : {&one, &other}) {
    for (const auto& [name, value] : *side) {
      if (!one.contains(name) || !other.contains(name) || one.at(name) != other.at(name)) names.insert(name);
    }
  }
  return names;
}

void copy_entry(const std::string& name, const Identity& from, Identity& to) {
  to.erase(name);
  if (from.contains(name)) to.insert(*from.find(name));
}

Identity upgraded(Identity earlier, const Identity& own) {
  for (const std::string& name : differing(earlier, own)) {
    // A version may record other facts of a kernel, and import other parts of a package, such as NumPy.
    const bool is_fact = !is_option(name) && !name.starts_with(contents) && name != kernel_name;
    const std::string package(package_of(name));
    const bool is_in_shared_package = earlier.contains(package) && own.contains(package);
    const bool is_in_one = !earlier.contains(name) || !own.contains(name);
    if (is_part_of_sraudit(name) || (is_in_one && (is_fact || is_in_shared_package))) copy_entry(name, own, earlier);
  }
  return earlier;
}

std::optional<std::string> difference(const Identity& other, const Identity& own) {
  const std::set<std::string> names = differing(other, own);
  if (names.empty()) return std::nullopt;
  const auto in_other = std::ranges::find_if(names, [&](const std::string& name) { return other.contains(name); });
  const std::string& name = in_other == names.end() ? *names.begin() : *in_other;
  if (name.starts_with(contents)) return "other " + name;
  if (!other.contains(name)) return "no " + name;
  return fmt::format("{} {}, {}", name, other.at(name),
                     own.contains(name) ? "not " + own.at(name) : "which is left out here");
}

}  // namespace sraudit
