#pragma once

#include <gmock/gmock.h>
#include <functional>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/audit/audit.hpp>
#include <sraudit/oracle/format_names.hpp>

namespace sraudit::harness {

inline Options quick(Contract contract = {}) { return {.contract = std::move(contract), .effort = Effort::quick}; }

inline std::unique_ptr<Kernel> builtin(const std::string& name, const char* from, const char* to,
                                       const char* random = nullptr, Output output = Output::code) {
  return open_builtin({"builtin:" + name, parse_format(from), parse_format(to),
                       random == nullptr ? std::nullopt : std::optional(Randomness::parse(random)), output});
}

inline Result audit_builtin(const std::string& name, const char* from, const char* to, const char* random = nullptr,
                            const Options& options = quick()) {
  return audit(*builtin(name, from, to, random), options);
}

/// The ids of the checks with that verdict. `variance` only echoes others, and is left out.
inline std::vector<std::string> ids(const Result& result, Verdict verdict = Verdict::fail) {
  std::vector<std::string> found;
  for (const Check& check : result.checks) {
    if (check.verdict == verdict && check.id != "variance") found.push_back(check.id);
  }
  return found;
}

inline const Finding& finding(const Result& result, const char* id) { return result.check(id).findings.at(0); }

/// One element of a call.
struct Element {
  std::uint32_t x;
  std::uint64_t word;
  std::uint64_t seed;
  std::size_t index;
  const Call& call;
};

/// Adds 16 bits of noise to a binary32 code, as most bfloat16 kernels do.
inline Code add_noise(std::uint32_t x, std::uint64_t noise) {
  return ((x & 0x7fffffff) > 0x7f800000 ? x | 0x400000 : x + (noise & 0xffff)) >> 16;
}

/// A kernel from binary32 that is given by what it does to each element.
class ElementKernel final : public Kernel {
 public:
  ElementKernel(const char* random, std::function<Code(const Element&)> round, const char* to = "bfloat16")
      : Kernel("test", {parse_format("binary32"), parse_format(to), Randomness::parse(random)}),
        round_(std::move(round)) {}

  void run(const Call& call) override {
    for (std::size_t i = 0; i < call.size; ++i) {
      call.y().set(i, round_({call.x().as<std::uint32_t>()[i], call.words.width == 0 ? 0 : call.words.get(i), call.seed,
                              i, call}));
    }
  }

 private:
  std::function<Code(const Element&)> round_;
};

inline Result audit_elements(const char* random, std::function<Code(const Element&)> round,
                             const Options& options = quick(), const char* to = "bfloat16") {
  ElementKernel kernel(random, std::move(round), to);
  return audit(kernel, options);
}

}  // namespace sraudit::harness
