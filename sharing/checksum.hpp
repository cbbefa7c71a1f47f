#pragma once

#include <filesystem>
#include <string>
#include <string_view>

/// CRC-64 in 16 hexadecimal digits, which tells apart what differs by accident.
namespace sraudit {

std::string checksum(std::string_view bytes);
/// Throws InputError.
std::string checksum_of_file(const std::filesystem::path& path);

}  // namespace sraudit
