#pragma once

#include <map>
#include <optional>
#include <set>
#include <sraudit/adapters/kernel.hpp>

namespace sraudit::cli {

/// All that two runs must share before one may build on the other's work: options under their names, and hashes of
/// files under words for them.
using Identity = std::map<std::string, std::string>;

/// CRC-64, which tells apart what differs by accident.
std::uint64_t checksum(std::string_view bytes);

/// The paths of the shared libraries in this process.
std::set<std::string> loaded_libraries();

/// Identifies sraudit itself, and a kernel that was opened under `name` when only `earlier` libraries were loaded.
Identity identify(const std::string& name, const Kernel& kernel, const std::set<std::string>& earlier);

/// "--seed 1, not 2" or "other contents of the kernel's file": what `other` has. Empty when the two are the same.
std::optional<std::string> difference(const Identity& other, const Identity& own);

}  // namespace sraudit::cli
