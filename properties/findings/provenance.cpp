#include <sraudit/properties/findings/provenance.hpp>

#include <fmt/ranges.h>
#include <gnu/libc-version.h>
#include <hwy/highway.h>
#include <algorithm>
#include <boost/version.hpp>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/adapters/device/device.hpp>
#include <sraudit/adapters/environment.hpp>
#include <sraudit/adapters/pipe/process.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit {
namespace {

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
  if (!kernel.name().starts_with(process_prefix)) entries.merge(floating_point_history());
  return entries;
}

}  // namespace

std::string identified_text(const Result& result) {
  return result.identified ? fmt::format("{}:{}", result.identified->rule, result.identified->bits) : "none";
}

void add_audit_provenance(Result& result, const Options& options) {
  result.provenance.insert({{"algorithm_declared", result.contract},
                            {"algorithm_identified", identified_text(result)},
                            {"alpha", fmt::format("{}", options.alpha)},
                            {"version", SRAUDIT_VERSION},
                            {"libraries", fmt::format("compiler {}, glibc {}, Boost {}.{}, Highway {}.{}.{}",
                                                      __VERSION__, gnu_get_libc_version(), BOOST_VERSION / 100000,
                                                      BOOST_VERSION / 100 % 1000, HWY_MAJOR, HWY_MINOR, HWY_PATCH)},
                            {"command", options.command}});
}

void add_provenance(Result& result, const Options& options, const Kernel* kernel) {
  std::map<std::string, std::string> entries =
      kernel != nullptr ? kernel_entries(result, options, *kernel)
                        : std::map<std::string, std::string>{{"backend", "capture"},
                                                             {"capture_sha256", hashes_of(result.kernel, true)},
                                                             {"streams", "as the capture records them"}};
  std::erase_if(entries, [](const auto& entry) { return entry.second.empty(); });
  result.provenance.merge(entries);
  add_audit_provenance(result, options);
}

}  // namespace sraudit
