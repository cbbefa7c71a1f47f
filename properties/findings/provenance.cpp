#include <sraudit/properties/findings/provenance.hpp>

#include <fmt/ranges.h>
#include <gnu/libc-version.h>
#include <hwy/highway.h>
#include <openssl/evp.h>
#include <sys/utsname.h>
#include <algorithm>
#include <bit>
#include <boost/version.hpp>
#include <cfenv>
#include <filesystem>
#include <fstream>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/adapters/kernel_files.hpp>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/properties/run/simd.hpp>
#include <utility>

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

/// The hash of a kernel's or a capture's file. A command may name several, which are then told apart.
std::string hashes_of(const std::string& name, bool is_capture) {
  std::vector<std::string> files = is_capture ? std::vector{name} : files_of_kernel(name);
  std::error_code error;
  std::erase_if(files, [&](const std::string& file) { return !fs::is_regular_file(file, error); });
  for (std::string& file : files)
    file = files.size() > 1 ? fmt::format("{} ({})", sha256_of(file), file) : sha256_of(file);
  return fmt::format("{}", fmt::join(files, ", "));
}

/// The hash that the kernel had when its audit began: its file may be rebuilt during a long one.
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

std::string back_end(const Kernel& kernel) {
  if (DeviceKernel::of(kernel) != nullptr) return "CUDA";
  if (kernel.name().starts_with(builtin_prefix)) return "built-in";
  if (kernel.name().starts_with(process_prefix)) return "process";
  if (kernel.is_interpreted()) return "Python";
  return hash_as_loaded(kernel).empty() ? "C++ callable" : "shared library";
}

std::string streams_of(const Signature& signature) {
  const Randomness& random = signature.randomness;
  if (random.has_words()) {
    return fmt::format("the audit supplies a word of {} bits for each {}", random.bits,
                       signature.shape.lanes == 1 ? "element" : fmt::format("{} elements", signature.shape.lanes));
  }
  if (!random.has_seed()) return "the kernel's own generator, which the audit cannot seed";
  return fmt::format("a seed of {} bits{} for each call, drawn from the audit's seed without replacement", random.bits,
                     random.has_offset ? " and an offset" : "");
}

std::map<std::string, std::string> kernel_entries(const Result& result, const Options& options, const Kernel& kernel) {
  static const std::string cpu = processor();
  const Signature& signature = kernel.signature();
  std::map<std::string, std::string> entries = kernel.provenance();
  const bool sums = std::ranges::any_of(result.checks, [](const Check& check) {
    return check.id == "accumulation" && check.verdict != Verdict::not_applicable;
  });
  entries.insert(
      {{"backend", back_end(kernel)},
       {"kernel_sha256", hash_as_loaded(kernel)},
       {"streams", streams_of(signature)},
       {"output", signature.output == Output::code ? "code" : "value"},
       {"accumulator", sums ? signature.to.name : "none"},
       {"intermediate", options.contract.intermediate ? options.contract.intermediate->name : ""},
       {"effort", std::array{"quick", "standard", "sweep", "complete"}.at(static_cast<std::size_t>(options.effort))},
       {"seed", fmt::format("{:#x}", options.seed)},
       {"cpu", cpu},
       {"simd", std::string(simd::target())}});
  if (const DeviceKernel* device = DeviceKernel::of(kernel)) entries["device"] = device->hardware();
  // Another process has modes of its own, which cannot be seen from here.
  if (!kernel.name().starts_with(process_prefix)) {
    entries.insert({{"modes_at_start", starting_modes.text()},
                    {"modes_after_loading", loaded_modes},
                    {"modes_after_running", floating_point_modes().text()}});
  }
  return entries;
}

}  // namespace

void note_loaded_modes() {
  loaded_modes = floating_point_modes().text();
  loaded_hashes.clear();
}

std::string identified_text(const Result& result) {
  return result.identified ? fmt::format("{}:{}", result.identified->rule, result.identified->bits) : "none";
}

void add_provenance(Result& result, const Options& options, const Kernel* kernel) {
  std::map<std::string, std::string> entries =
      kernel != nullptr ? kernel_entries(result, options, *kernel)
                        : std::map<std::string, std::string>{{"backend", "capture"},
                                                             {"capture_sha256", hashes_of(result.kernel, true)},
                                                             {"streams", "as the capture records them"}};
  entries.insert({{"algorithm_declared", result.contract},
                  {"algorithm_identified", identified_text(result)},
                  {"alpha", fmt::format("{}", options.alpha)},
                  {"version", SRAUDIT_VERSION},
                  {"libraries", fmt::format("compiler {}, glibc {}, Boost {}.{}, Highway {}.{}.{}", __VERSION__,
                                            gnu_get_libc_version(), BOOST_VERSION / 100000, BOOST_VERSION / 100 % 1000,
                                            HWY_MAJOR, HWY_MINOR, HWY_PATCH)}});
  std::erase_if(entries, [](const auto& entry) { return entry.second.empty(); });
  entries["command"] = options.command;
  result.provenance.merge(entries);
}

}  // namespace sraudit
