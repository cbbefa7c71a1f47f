#pragma once

#include <string_view>
#include <system_error>

/// The standard streams, any of which may be closed, full or without a reader.
namespace sraudit {

/// From now on no file can take the descriptor of a closed stream, and a write that meets a closed pipe or the limit on
/// file size fails without ending the process. A closed input or output stays unusable; closed errors are discarded.
void guard_streams();

[[nodiscard]] bool is_open_for_writing(int descriptor);
[[nodiscard]] std::error_code write_all(int descriptor, std::string_view text);

/// Writes to standard error. That it cannot is no reason to lose a verdict.
void remark(std::string_view text);

}  // namespace sraudit
