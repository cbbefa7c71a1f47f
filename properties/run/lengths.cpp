#include <sraudit/properties/run/lengths.hpp>

#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/limits.hpp>
#include <sraudit/adapters/views.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {
namespace {

std::uint64_t longest_in_memory(const Kernel& kernel) {
  std::uint64_t bytes = 0;
  for (const auto& arrays : {inputs_of(kernel.signature()), outputs_of(kernel.signature())}) {
    for (const Array& array : arrays) bytes += array.width();
  }
  // The kernel may want as much again, and array code makes a temporary at every step.
  const std::uint64_t each = bytes * (2 + kernel.widening().copies) + (kernel.is_interpreted() ? 64 : 0);
  return available_memory() / each;
}

}  // namespace

std::uint64_t least_longest(const Signature& signature) {
  return has_whole_result(signature) ? 2 * (Workspace::longest_call - 64)
                                     : std::lcm(granule(signature), std::size_t{256});
}

std::uint64_t settle_longest(Prober& prober) {
  Covered& covered = prober.card.covered;
  if (covered.longest_call != 0) return covered.longest_call;
  const Options& options = prober.options;
  const Kernel& kernel = prober.kernel;
  const Widening widening = kernel.widening();
  std::uint64_t longest = options.longest.value_or(usual_longest_call);
  const auto limit = [&](std::uint64_t most, const char* why) {
    if (most < longest) longest = most, covered.limited_by = why;
  };
  if (!options.longest) {
    if (kernel.is_interpreted() || widening.is_slow) limit(longest_slow_call, "speed");
    if (kernel.speaks_text()) limit(1 << 20, "speed");
    if (options.effort == Effort::quick && !options.budget) limit(1 << 21, "effort");
  }
  if (options.budget) {
    const std::uint64_t cases = std::min(prober.budget / (options.longest ? 4 : 8), prober.remaining() / 3);
    limit(std::bit_floor(std::min<std::uint64_t>(cases, usual_longest_call << 8) * widening.whole / widening.own),
          "budget");
  }
  if (const std::uint64_t most = longest_in_memory(kernel); most < longest && longest > Workspace::longest_call)
    limit(std::max<std::uint64_t>(std::bit_floor(most), Workspace::longest_call - 64), "memory");
  // Each is made once, and the longest may be made again to confirm what it shows.
  if (!options.budget) prober.budget += std::max(4 * longest, prober.scaled(standard_budget));
  return covered.longest_call = std::max(longest - longest % widening.whole, widening.whole + widening.spare);
}

std::vector<SizedCall> size_classes(std::uint64_t longest, std::uint64_t allowance, std::uint64_t granule,
                                    Random& random) {
  std::vector<SizedCall> calls;
  const auto add = [&](std::uint64_t length, bool is_exact) {
    length -= length % granule;
    if (length == 0 || length >= longest || length > allowance) return;
    allowance -= length;
    calls.push_back({length, is_exact});
  };
  for (int bits = 7; std::uint64_t{1} << bits < longest; ++bits) {
    const std::uint64_t least = std::uint64_t{1} << bits;
    // A tile of 256 or more leaves 255 elements at least, and a smaller one all that it can.
    const std::uint64_t reach = std::max<std::uint64_t>(least >> (bits < 14 ? 1 : 5), 1);
    const std::uint64_t before = allowance;
    add(least + (random.below(reach) | 255) % least, bits % 3 == 1);
    // Where the allowance runs out, one in the next class tells more than a second in this.
    if (before >= 4 * least || 4 * least > longest) add(least + (least >> (bits < 14 ? 1 : 5)), false);
  }
  calls.push_back({longest, true});
  std::ranges::stable_sort(calls, {}, &SizedCall::length);
  return calls;
}

std::vector<SizedCall> size_classes(Prober& prober) {
  const std::uint64_t longest = settle_longest(prober);
  if (prober.fixed != 0) return {{longest, true}};
  const Widening widening = prober.kernel.widening();
  const std::uint64_t spare = prober.remaining() / 4 / widening.own * widening.whole;
  // The memory at hand must not change what other probes draw.
  Random random(prober.random.next());
  return size_classes(longest, std::min(std::max(longest / 16 * 13, prober.scaled(1 << 24)), spare), widening.whole,
                      random);
}

}  // namespace sraudit
