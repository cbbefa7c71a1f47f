// How fast an audit goes, beside how fast its kernel goes bare.
#include <benchmark/benchmark.h>
#include <ctime>
#include <sraudit/adapters/open.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/properties/audit.hpp>
#include <sraudit/properties/runner.hpp>
#include <sraudit/properties/session.hpp>

namespace sraudit {
namespace {

struct Case {
  const char* symbol;
  const char* from;
  const char* to;
  const char* random;
  Effort effort;
  bool scalar = false;
};

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Evaluations a second on one core, in calls that stay in the first-level cache, over inputs of every kind in turn.
double bare_rate(Kernel& kernel) {
  Workspace workspace;
  Call call = Runner(kernel, workspace, 0).prepare(2048);
  Random random(0);
  for (std::size_t i = 0; i < call.size && call.words.width != 0; ++i)
    call.words.set(i, random.next() & low_mask(kernel.signature().randomness.bits));
  const double start = processor_seconds();
  double evaluations = 0;
  while (processor_seconds() - start < 1) {
    const Code first = random.next();
    for (std::size_t i = 0; i < call.size; ++i) call.x().set(i, first + i);
    for (call.seed = 0; call.seed < 512; ++call.seed) kernel.run(call);
    evaluations += 512.0 * static_cast<double>(call.size);
  }
  return evaluations / (processor_seconds() - start);
}

/// The audit's rate is per second of processor time, so it is a rate per core on any number of threads.
void time_audit(benchmark::State& state, const Case& chosen) {
  const auto kernel =
      open_kernel({std::string(KERNELS ":") + chosen.symbol, parse_format(chosen.from), parse_format(chosen.to),
                   Randomness::parse(chosen.random), Output::code, chosen.scalar});
  const double before = bare_rate(*kernel);
  const double start = processor_seconds();
  double evaluations = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    const Result result =
        audit(*kernel, {.effort = chosen.effort,
                        .budget = chosen.effort == Effort::complete ? std::optional(~std::uint64_t{0}) : std::nullopt});
    evaluations += static_cast<double>(result.evaluations);
    state.SetLabel(std::string(name_of(result.verdict)));
  }
  const double rate = evaluations / (processor_seconds() - start);
  const double bare = (before + bare_rate(*kernel)) / 2;
  state.counters = {{"bare", bare}, {"audit", rate}, {"ratio", rate / bare}};
}

}  // namespace
}  // namespace sraudit

int main(int argc, char** argv) {
  using enum sraudit::Effort;
  const std::vector<std::pair<const char*, sraudit::Case>> cases{
      {"standard/bfloat16", {"bf16", "binary32", "bfloat16", "bits:16", standard}},
      {"standard/e4m3", {"e4m3", "binary32", "e4m3", "bits:32", standard}},
      {"standard/int8-scalar", {"int8", "binary32", "int8", "bits:32", standard, true}},
      {"standard/bfloat16-seed", {"bf16_seed", "binary32", "bfloat16", "seed", standard}},
      {"standard/e4m3-hidden", {"e4m3_hidden", "binary32", "e4m3", "hidden", standard}},
      {"sweep/bfloat16", {"bf16", "binary32", "bfloat16", "bits:16", sweep}},
      {"sweep/e4m3", {"e4m3", "binary32", "e4m3", "bits:32", sweep}},
      {"complete/bfloat16-3-bits", {"bf16_3", "binary32", "bfloat16", "bits:3", complete}},
      {"complete/bfloat16-8-bits", {"bf16_8", "binary32", "bfloat16", "bits:8", complete}},
      {"complete/bfloat16-to-e4m3", {"bf16_e4m3", "bfloat16", "e4m3", "bits:16", complete}}};
  for (const auto& [name, chosen] : cases) {
    benchmark::RegisterBenchmark(name, sraudit::time_audit, chosen)
        ->Unit(benchmark::kSecond)
        ->UseRealTime()
        ->MeasureProcessCPUTime();
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
