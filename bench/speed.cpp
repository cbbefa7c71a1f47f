// Measures one cell of bench/matrix.py, and prints it as JSON. Rates are for each second of processor time, that of
// any program that the kernel starts included, so they are per core on any number of threads.
//
//     speed [--avx2] audit KERNEL --from ...     an audit in this process, beside its kernel's bare rate
//     speed [--avx2] frexp KERNEL --from ...     the check of a binary32 to bfloat16 kernel by a reference loop
#include <fmt/format.h>
#include <hwy/targets.h>
#include <sys/resource.h>
#include <bit>
#include <chrono>
#include <cmath>
#include <sraudit/adapters/mix.hpp>
#include <sraudit/properties/run/runner.hpp>
#include <sraudit/properties/run/simd.hpp>
#include <sraudit/request/parser.hpp>
#include <sraudit/request/request.hpp>
#include <sraudit/sraudit.hpp>
#include "casts.hpp"

namespace sraudit {
namespace {

double processor_seconds() {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC + seconds(children.ru_utime) + seconds(children.ru_stime);
}

/// Beside what the command opens, `callable` is a lambda from binary32 to bfloat16.
std::unique_ptr<Kernel> open_timed(const KernelRequest& request) {
  if (request.name != "callable") return open_kernel(request);
  auto cast = [](std::uint32_t x, std::uint32_t word) { return bench::to_bfloat16(x, word); };
  return std::make_unique<Callable<decltype(cast)>>(std::move(cast), request.from.name, request.to.name,
                                                    request.signature().randomness.name());
}

/// Calls step(kernel, call) for about `seconds`, on inputs of every kind in turn, and gives the elements a second.
template <class Step>
double rate_of(const KernelRequest& request, std::size_t length, double seconds, Step step) {
  const double start = processor_seconds();
  double evaluations = 0;
  {
    const auto kernel = open_timed(request);
    const Signature& signature = kernel->signature();
    Workspace workspace;
    Call call = Runner(*kernel, workspace, 0).prepare(length);
    std::uint64_t draws = 0;
    for (std::size_t i = 0; i < call.size && call.words.width != 0; ++i)
      call.words.set(i, mix(++draws) & low_mask(signature.randomness.bits));
    const auto fill = [&](Column column, const Format& format) {
      const Code first = mix(++draws) & low_mask(format.bits) & ~Code{length - 1};
      simd::fill(column, length, first << format.padding, Code{1} << format.padding);
    };
    const std::size_t repeats = (std::size_t{1} << 17) / length;
    for (int turn = 1; turn % 16 != 0 || processor_seconds() - start < seconds; ++turn) {
      fill(call.x(), signature.from);
      for (std::size_t i = 0; i < signature.shape.operands.size(); ++i)
        fill(call.operands.at(i + 1), signature.shape.operands[i].format);
      for (call.seed = 0; call.seed < repeats; ++call.seed) step(*kernel, call);
      evaluations += static_cast<double>(repeats * length);
    }
  }
  return evaluations / (processor_seconds() - start);
}

/// In calls that stay in the first-level cache, or in long ones if those suit the kernel better.
double bare_rate(const KernelRequest& request) {
  const auto run = [](Kernel& kernel, const Call& call) { kernel.run(call); };
  return std::max(rate_of(request, 2048, 0.15, run), rate_of(request, 1 << 15, 0.1, run));
}

void time_audit(const AuditRequest& request) {
  const double before = bare_rate(request.kernel);
  const double start = processor_seconds();
  const auto wall_start = std::chrono::steady_clock::now();
  const Result result = audit(*open_timed(request.kernel), request.options);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - wall_start;
  const double seconds = processor_seconds() - start;
  fmt::print(R"({{"evaluations": {}, "seconds": {}, "wall": {}, "bare": {}, "verdict": "{}", "simd": "{}"}})",
             result.evaluations, seconds, wall.count(), (before + bare_rate(request.kernel)) / 2,
             name_of(result.verdict), simd::target());
}

/// The reference that a test would have: it scales to the gap, adds the noise and takes the floor.
float reference(float x, std::uint32_t word) {
  int exponent = 0;
  std::frexp(x, &exponent);
  const int gap = std::max(exponent - 8, -133);
  const double steps = std::floor(std::ldexp(static_cast<double>(std::abs(x)), -gap) + word * 0x1p-16);
  return std::copysign(static_cast<float>(std::ldexp(steps, gap)), x);
}

void time_reference(const KernelRequest& request) {
  bool agrees = true;
  const double rate = rate_of(request, 2048, 1, [&](Kernel& kernel, const Call& call) {
    kernel.run(call);
    for (std::size_t i = 0; i < call.size; ++i) {
      const float due =
          reference(std::bit_cast<float>(call.x().as<std::uint32_t>()[i]), call.words.as<std::uint32_t>()[i]);
      const auto got = std::bit_cast<float>(std::uint32_t{call.y().as<std::uint16_t>()[i]} << 16);
      agrees = (got == due || (std::isnan(got) && std::isnan(due))) && agrees;
    }
  });
  fmt::print(R"({{"rate": {}, "verdict": "{}"}})", rate, agrees ? "pass" : "fail");
}

}  // namespace
}  // namespace sraudit

int main(int argc, char** argv) try {
  using namespace sraudit;
  std::vector<std::string> words(argv + 1, argv + argc);
  // Highway gives better targets lower bits.
  if (std::erase(words, "--avx2") > 0) hwy::DisableTargets(HWY_AVX2 - 1);
  const bool is_reference = std::exchange(words.at(0), "audit") == "frexp";
  const AuditRequest request = audit_request(parse(words), false);
  is_reference ? time_reference(request.kernel) : time_audit(request);
} catch (const std::exception& error) {
  std::fprintf(stderr, "speed: %s\n", error.what());
  return 2;
}
