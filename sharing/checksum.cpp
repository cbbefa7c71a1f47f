#include <sraudit/sharing/checksum.hpp>

#include <fmt/format.h>
#include <array>
#include <boost/crc.hpp>
#include <fstream>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

/// CRC-64/XZ.
using Crc = boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true>;

std::string digits_of(const Crc& crc) { return fmt::format("{:016x}", crc.checksum()); }

}  // namespace

std::string checksum(std::string_view bytes) {
  Crc crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return digits_of(crc);
}

std::string checksum_of_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Crc crc;
  std::array<char, 1 << 16> buffer{};
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) crc.process_bytes(buffer.data(), file.gcount());
  if (!file.eof()) throw InputError(fmt::format("cannot read '{}' to identify the kernel", path.string()));
  return digits_of(crc);
}

}  // namespace sraudit
