#pragma once

#include <map>
#include <optional>
#include <set>
#include <sraudit/adapters/kernel.hpp>

namespace sraudit {

/// All that two runs must share before one may build on the other's work: options under their names, and checksums of
/// files under "contents of ...".
using Identity = std::map<std::string, std::string>;

struct LoadedFile {
  std::string path;
  std::string checksum;
};

/// Under names that stay when a file moves: "contents of the module casts".
using LoadedFiles = std::map<std::string, LoadedFile>;

/// A kernel whose code is not all in shared libraries is also one of these.
class ImportsModules {
 public:
  virtual ~ImportsModules() = default;

  /// The file of each module that is imported by now, by the module's name.
  virtual std::map<std::string, std::string> modules() const = 0;
};

/// Follows the code that a kernel brings into this process. It must be made before the kernel is opened.
class KernelCode {
 public:
  KernelCode();

  /// Identifies sraudit itself, and a kernel that has just been opened under that name.
  Identity identify(const std::string& name, const Kernel& kernel);
  /// The programs, libraries and modules that the kernel has loaded since either of these was last called.
  LoadedFiles newly_loaded(const Kernel& kernel);

 private:
  LoadedFiles new_files(const Kernel& kernel, const std::vector<std::string>& code);

  /// The paths that need no look, or have had one.
  std::set<std::string> seen_;
  std::set<std::string> library_names_;
  bool has_seen_descendants_ = false;
};

bool is_option(std::string_view name);
/// Whether it names a part of sraudit itself. Ranks must have those in common, but a checkpoint outlasts them.
bool is_part_of_sraudit(std::string_view name);

/// The names that only one of the two has, or that they give different values.
std::set<std::string> differing(const Identity& one, const Identity& other);
/// Makes `to` have the value that `from` has under a name, or none.
void copy_entry(const std::string& name, const Identity& from, Identity& to);

/// `earlier`, made like `own` in all that a new version of sraudit can change without the kernel's changing.
Identity upgraded(Identity earlier, const Identity& own);

/// "--seed 1, not 2" or "other contents of the kernel's file": what `other` has. Empty when the two are the same.
std::optional<std::string> difference(const Identity& other, const Identity& own);

}  // namespace sraudit
