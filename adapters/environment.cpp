#include <sraudit/adapters/environment.hpp>

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <sys/utsname.h>
#include <bit>
#include <cfenv>
#include <filesystem>
#include <fstream>
#include <sraudit/adapters/kernel_files.hpp>

namespace sraudit {
namespace {

namespace fs = std::filesystem;

struct Modes {
  const char* rounding;
  bool flushes;
  bool reads_zero;

  std::string text() const {
    return fmt::format("rounding {}, flush-to-zero {}, denormals-are-zero {}", rounding, flushes ? "on" : "off",
                       reads_zero ? "on" : "off");
  }
};

/// Found by arithmetic, as a mode set in a vector unit's own register escapes fegetround.
Modes floating_point_modes() noexcept {
  std::fenv_t saved{};
  std::feholdexcept(&saved);
  const volatile float one = 1;
  const volatile float most_of_a_gap = 0x1.8p-24F;
  const volatile float least_normal = std::numeric_limits<float>::min();
  const volatile float subnormal = std::numeric_limits<float>::denorm_min();
  const volatile bool positive_grows = one + most_of_a_gap > 1;
  const volatile bool negative_grows = -one - most_of_a_gap < -1;
  const volatile auto halved = std::bit_cast<std::uint32_t>(least_normal / 2);
  const volatile bool reads_zero = static_cast<double>(subnormal) == 0;
  std::fesetenv(&saved);
  const char* rounding =
      positive_grows ? (negative_grows ? "to nearest" : "upward") : (negative_grows ? "downward" : "toward zero");
  return {rounding, halved == 0, reads_zero};
}

/// A library can change the modes as it is loaded, so these are taken as the program starts.
const Modes starting_modes = floating_point_modes();
/// The modes belong to a thread, and so does this record of them.
thread_local std::string loaded_modes;
/// By the kernel's name.
thread_local std::map<std::string, std::string> loaded_hashes;

std::string sha256_of(const fs::path& path) {
  // Every checkpoint of an audit asks again.
  thread_local std::map<std::tuple<fs::path, fs::file_time_type, std::uintmax_t>, std::string> known;
  std::error_code error;
  std::string& text = known[{fs::absolute(path, error), fs::last_write_time(path, error), fs::file_size(path, error)}];
  if (!text.empty()) return text;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool hashed = EVP_DigestInit(context.get(), EVP_sha256()) == 1;
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(1 << 16);
  while (hashed && file.read(block.data(), std::ssize(block)).gcount() > 0)
    hashed = EVP_DigestUpdate(context.get(), block.data(), file.gcount()) == 1;
  std::array<unsigned char, 32> digest{};
  hashed = hashed && file.eof() && EVP_DigestFinal(context.get(), digest.data(), nullptr) == 1;
  return text = hashed ? fmt::format("{:02x}", fmt::join(digest, "")) : "unreadable";
}

}  // namespace

void note_loaded_modes() {
  loaded_modes = floating_point_modes().text();
  loaded_hashes.clear();
}

std::map<std::string, std::string> floating_point_history() {
  return {{"modes_at_start", starting_modes.text()},
          {"modes_after_loading", loaded_modes},
          {"modes_after_running", floating_point_modes().text()}};
}

std::string hashes_of(const std::string& name, bool is_capture) {
  std::vector<std::string> files = is_capture ? std::vector{name} : files_of_kernel(name);
  std::error_code error;
  std::erase_if(files, [&](const std::string& file) { return !fs::is_regular_file(file, error); });
  for (std::string& file : files)
    file = files.size() > 1 ? fmt::format("{} ({})", sha256_of(file), file) : sha256_of(file);
  return fmt::format("{}", fmt::join(files, ", "));
}

const std::string& hash_as_loaded(const Kernel& kernel) {
  const auto [entry, is_new] = loaded_hashes.try_emplace(kernel.name());
  if (is_new) entry->second = hashes_of(kernel.name(), false);
  return entry->second;
}

std::string processor() {
  utsname system{};
  uname(&system);
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (const std::size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
      return fmt::format("{} ({})", line.substr(colon + 2), system.machine);
  }
  return system.machine;
}

}  // namespace sraudit
