// How often audits of seeded and hidden kernels are right, and how many draws naming a rule takes.
#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <sraudit/adapters/builtin/builtin.hpp>
#include <sraudit/audit/audit.hpp>
#include <sraudit/audit/jobs.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/rule.hpp>
#include <sraudit/stats/binomial.hpp>

#include "../tests/properties/reuse_kernels.hpp"

namespace sraudit {
namespace {

using Kind = Randomness::Kind;

Result run(std::string_view name, Kind kind, const char* to, const Options& options) {
  const KernelRequest request{.name = std::string(builtin_prefix) + std::string(name),
                              .from = parse_format("binary32"),
                              .to = parse_format(to),
                              .randomness = Randomness{kind, 32},
                              .seed = options.seed};
  return audit(*open_builtin(request), options);
}

bool runs_as(const BuiltinInfo& info, Kind kind) { return std::ranges::count(info.kinds, kind) > 0; }

/// Every faulty built-in kernel, or the named ones, at default effort.
void faults(std::uint64_t runs, const std::vector<std::string_view>& only) {
  fmt::print("| Kernel | Check | Seeded | Hidden |\n|---|---|---|---|\n");
  for (const BuiltinInfo& info : builtin_kernels()) {
    if (info.caught_by.empty() || !runs_as(info, Kind::seed) ||
        (!only.empty() && std::ranges::count(only, info.name) == 0))
      continue;
    // A sum in 24 bits is short of bits only beside a wide result.
    const char* to = info.name == "rounded-sum" ? "int16" : "e5m2";
    fmt::print("| `{}` | `{}` |", info.name, info.caught_by);
    for (const Kind kind : {Kind::seed, Kind::hidden}) {
      std::uint64_t caught = 0;
      for (std::uint64_t seed = 1; seed <= runs && runs_as(info, kind); ++seed) {
        caught += run(info.name, kind, to, {.seed = seed}).check(info.caught_by).verdict == Verdict::fail ? 1 : 0;
      }
      fmt::print(" {} |", runs_as(info, kind) ? fmt::format("{} of {}", caught, runs) : "");
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
}

/// Each way to reuse draws, in sizes and strides that are drawn anew for every run.
void reused_draws(std::uint64_t first, std::uint64_t last) {
  fmt::print("| Fault | Check | Cast | `add` | MXFP4 |\n|---|---|---|---|---|\n");
  for (const reuse::Fault& fault : reuse::faults()) {
    fmt::print("| `{}` | `{}` |", fault.name, fault.check);
    for (const reuse::Kind kind : {reuse::Kind::cast, reuse::Kind::add, reuse::Kind::mxfp4}) {
      std::uint64_t caught = 0;
      for (std::uint64_t seed = first; seed <= last; ++seed) {
        Random random(3 * seed + static_cast<std::uint64_t>(kind));
        reuse::DrawnKernel kernel(kind, fault.random, fault.make(random, 26));
        // The audit itself, without the second one that tries its "to accept".
        const Result result = LocalHost(kernel).run(slot_job({.seed = seed}, {}, 0), false).part.value().result;
        const bool is_right =
            result.check(fault.check).verdict == Verdict::fail && result.check("probability").verdict != Verdict::fail;
        if (!is_right) fmt::print(stderr, "{}, kind {}, seed {}\n", fault.name, static_cast<int>(kind), seed);
        caught += is_right ? 1 : 0;
      }
      fmt::print(" {} of {} |", caught, last - first + 1);
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
}

/// The right built-in kernels take turns, and so do the two kinds of randomness and three formats.
void false_alarms(std::uint64_t runs, double alpha) {
  std::vector<BuiltinInfo> right = builtin_kernels();
  std::erase_if(right, [](const BuiltinInfo& info) { return !info.caught_by.empty() || !runs_as(info, Kind::seed); });
  std::map<Verdict, int> verdicts;
  for (std::uint64_t i = 0; i < runs; ++i) {
    const std::uint64_t round = i / right.size();
    const std::string_view name = right[i % right.size()].name;
    const Verdict verdict = run(name, round % 2 == 0 ? Kind::seed : Kind::hidden,
                                std::array{"e4m3", "bfloat16", "int8"}.at(round % 3), {.alpha = alpha, .seed = i})
                                .verdict;
    if (verdict != Verdict::pass) fmt::print("run {}, {}: {}\n", i, name, name_of(verdict));
    ++verdicts[verdict];
  }
  fmt::print("alpha {}: {} audits of right kernels, {} failed, {} inconclusive\n", alpha, runs, verdicts[Verdict::fail],
             verdicts[Verdict::inconclusive]);
}

/// Each of the four rules, within the budgets of 2^16 evaluations behind a seed and 2^22 when hidden.
void naming(std::uint64_t runs) {
  fmt::print(
      "| N | Seeded: named | most evaluations | Hidden: named | most evaluations | Mid-gap binomial test "
      "|\n|---|---|---|---|---|---|\n");
  for (int bits = 1; bits <= 15; ++bits) {
    fmt::print("| {} |", bits);
    for (const Kind kind : {Kind::seed, Kind::hidden}) {
      std::uint64_t named = 0;
      std::uint64_t most = 0;
      for (const Rule rule : {Rule::fastest, Rule::fast, Rule::even, Rule::odd}) {
        for (std::uint64_t seed = 1; seed <= runs; ++seed) {
          const Result result = run(FiniteRule{rule, bits}.name(), kind, "e4m3",
                                    {.seed = seed, .budget = 1U << (kind == Kind::seed ? 16 : 22)});
          named += result.identified == Identified{std::string(rule_name(rule)), bits} ? 1 : 0;
          most = std::max(most, result.regions.front().naming_evaluations.value_or(0));
        }
      }
      fmt::print(" {} of {} | {} |", named, 4 * runs, most);
    }
    // The draws with which one binomial test, at the best mid-gap input, has even odds of seeing `fastest` err at all.
    fmt::print(" {:.2g} |\n", stats::draws_to_expose(0.5 - std::ldexp(1, -bits), {0.5, 0.5}, std::log(1e-6)));
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace sraudit

int main(int argc, char** argv) try {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  if (words.size() >= 2 && words[0] == "faults") {
    sraudit::faults(std::stoull(argv[2]), {words.begin() + 2, words.end()});
  } else if (words.size() == 3 && words[0] == "false-alarms") {
    sraudit::false_alarms(std::stoull(argv[2]), std::stod(argv[3]));
  } else if (words.size() == 3 && words[0] == "reuse") {
    sraudit::reused_draws(std::stoull(argv[2]), std::stoull(argv[3]));
  } else if (words.size() == 2 && words[0] == "naming") {
    sraudit::naming(std::stoull(argv[2]));
  } else {
    throw std::invalid_argument(
        "usage: verdicts faults RUNS [KERNEL...] | false-alarms RUNS ALPHA | reuse FIRST LAST | naming RUNS");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
