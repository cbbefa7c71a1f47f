#include <sraudit/adapters/limits.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace sraudit {
namespace {

rlimit limit_on(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit;
}

std::optional<std::string> limit_on_memory() {
  if (limit_on(RLIMIT_AS).rlim_cur != RLIM_INFINITY) return "address space (ulimit -v)";
  if (limit_on(RLIMIT_DATA).rlim_cur != RLIM_INFINITY) return "data (ulimit -d)";
  return std::nullopt;
}

std::optional<std::string> limit_of(std::error_code error) {
  using enum std::errc;
  if (error == too_many_files_open) return "open files (ulimit -n)";
  if (error == file_too_large) return "file size (ulimit -f)";
  const auto memory = limit_on_memory();
  if (error == not_enough_memory) return memory.value_or("memory");
  // A thread that gets no stack fails just as one too many does.
  if (error == resource_unavailable_try_again) return (memory ? *memory + " or on " : "") + "processes (ulimit -u)";
  return std::nullopt;
}

std::string advice(std::string_view what, std::string_view limit) {
  return fmt::format("{}: raise the limit on {}", what, limit);
}

/// The number after a key in a file of the kernel's, or its first number.
std::optional<std::uint64_t> number_in(const std::filesystem::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && word != key && file >> word;) {
  }
  std::uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

std::uint64_t left_of(std::optional<std::uint64_t> limit, std::uint64_t used) {
  return limit ? *limit - std::min(*limit, used) : ~std::uint64_t{0};
}

/// Pages of files are not counted as used, since they make room.
std::uint64_t left_in_control_groups() {
  std::uint64_t left = ~std::uint64_t{0};
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (auto group = std::filesystem::path(line.substr(line.find('/'))).relative_path();;
         group = group.parent_path()) {
      left = std::min(left,
                      left_of(number_in(root / group / (is_unified ? "memory.max" : "memory.limit_in_bytes")),
                              number_in(root / group / "memory.stat", is_unified ? "anon" : "total_rss").value_or(0)));
      if (group.empty()) break;
    }
  }
  return left;
}

}  // namespace

std::uint64_t available_memory() {
  const auto used = [](const char* key) { return 1024 * number_in("/proc/self/status", key).value_or(0); };
  const auto free = number_in("/proc/meminfo", "MemAvailable:");
  return std::min({free ? 1024 * *free : ~std::uint64_t{0}, left_in_control_groups(),
                   left_of(limit_on(RLIMIT_AS).rlim_cur, used("VmSize:")),
                   left_of(limit_on(RLIMIT_DATA).rlim_cur, used("VmData:"))});
}

std::optional<std::string> limit_behind(const std::exception& error) {
  if (dynamic_cast<const LimitReached*>(&error) != nullptr) return error.what();
  if (const auto* refusal = dynamic_cast<const std::system_error*>(&error)) {
    if (const auto limit = limit_of(refusal->code())) return advice(error.what(), *limit);
  }
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    if (const auto limit = limit_on_memory()) return advice("memory has run out", *limit);
  }
  return std::nullopt;
}

std::optional<std::string> limit_behind(int signal, double processor_seconds) {
  if (signal == SIGXFSZ) return advice("a file that the kernel writes cannot grow", "file size (ulimit -f)");
  // The hard limit, in whole seconds, is enforced by SIGKILL.
  const bool is_spent = processor_seconds + 0.5 >= static_cast<double>(limit_on(RLIMIT_CPU).rlim_max);
  if (signal == SIGXCPU || (signal == SIGKILL && is_spent))
    return advice("the kernel's process has used up its time", "processor time (ulimit -t)");
  return std::nullopt;
}

}  // namespace sraudit
