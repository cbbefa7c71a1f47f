#pragma once

#include <cstdint>
#include <optional>
#include <sraudit/oracle/input_error.hpp>

/// The system's limits on a process. Reaching one is never the kernel's fault.
namespace sraudit {

class LimitReached : public InputError {
 public:
  using InputError::InputError;
};

/// If an error comes of a limit: one line that says what failed, and which limit to raise.
std::optional<std::string> limit_behind(const std::exception& error);

/// The same for a kernel's process that a signal ended, after that much processor time.
std::optional<std::string> limit_behind(int signal, double processor_seconds = 0);

/// The bytes that this process can still take, within the machine's memory, its control groups' and its own limits.
std::uint64_t available_memory();

}  // namespace sraudit
