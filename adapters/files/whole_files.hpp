#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

/// Whole files, read and written.
namespace sraudit {

/// The text of a file of at most that many MiB, where "-" is standard input. Throws InputError, in which `kind` names
/// what the file should be: "a suite file".
std::string read_text(const std::string& path, std::size_t most_mebibytes, std::string_view kind);

/// Replaces the file behind any links whole, or leaves it as it was, whenever the process or the machine stops.
[[nodiscard]] std::error_code replace_file(const std::filesystem::path& path, std::string_view contents);
/// Why `replace_file` would fail, as far as that can be known without writing.
[[nodiscard]] std::error_code obstacle_to_replacing(const std::filesystem::path& path);

/// The file behind any links, whether or not it is there yet.
std::filesystem::path target_of(const std::filesystem::path& path);
/// The descriptor of this process that a path such as /dev/stderr or /dev/fd/3 stands for, behind any links.
std::optional<int> descriptor_named_by(const std::filesystem::path& path);

/// Whether or not it is there yet.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace sraudit
