#include <sraudit/adapters/limits.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <csignal>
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

}  // namespace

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
