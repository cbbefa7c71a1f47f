// The survey's calls are all of middling length, and under the pin every scale is 1. So code that only a short call, a
// long one or a last partial vector reaches is run here, under scalings that differ.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/calls/guard.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/quantiser/blocks/plan.hpp>
#include <sraudit/properties/quantiser/checks/checks.hpp>
#include <sraudit/properties/run/lengths.hpp>
#include <sraudit/properties/run/simd.hpp>

namespace sraudit::quantiser {
namespace {

std::vector<std::size_t> short_lengths(std::size_t granule) {
  std::vector<std::size_t> lengths;
  for (std::size_t count = 1; count <= 4 || count * granule <= std::size_t{1} << 13;
       count += count < 17 ? 1 : count - 1) {
    lengths.push_back(count * granule);
    // One short of a power of two has the longest tail.
    if (count > 17) lengths.push_back((count - 2) * granule);
  }
  return lengths;
}

std::optional<Fault> first_fault(const BlockProber& prober, std::span<const BlockTally> tallies) {
  BlockVerdicts found;
  if (judge_scales(prober, tallies, found)) judge_elements(prober, tallies, found);
  return first_of(found);
}

/// Returns whether a call of that length, which repeats the blocks in turn, was right.
bool test_length(const BlockProber& prober, std::span<const BlockInputs> trials, std::size_t length,
                 BlockVerdicts& verdicts) {
  const std::size_t blocks = (length + prober.calls.block - 1) / prober.calls.block;
  trials = trials.first(std::min(trials.size(), blocks));
  std::vector<BlockTally> tallies(trials.begin(), trials.end());
  prober.draw_call(tallies, length);
  auto fault = first_fault(prober, tallies);
  if (!fault) return true;
  blame_call(prober, trials, length, std::move(*fault),
             {"depends-on-length", fmt::format("a call of {} element{}", count_text(length), length == 1 ? "" : "s"),
              "the same inputs are right in calls of other lengths: check the code for the end of a call, for "
              "short calls and for far indices"},
             verdicts);
  return false;
}

/// Returns whether the tensor scale leaves room for one input that is far larger than the rest of its call.
bool test_tensor_amax(const BlockProber& prober, std::size_t length, std::size_t index, BlockVerdicts& verdicts) {
  const std::size_t block = prober.calls.block;
  const Real largest = largest_of(prober.to());
  const Real amax = usual_amax(prober.calls);
  BlockInputs trial{std::vector<Code>(block, prober.calls.inputs.code(amax / 64)), index % block};
  const Code small = trial.x.front();
  const Code large = trial.x[trial.top] = prober.calls.inputs.code(index % 2 == 0 ? amax : -amax);
  Source source;
  const auto scaling_beside = [&](Code others) {
    const Call call = prober.calls.prepare(length, {});
    simd::fill(call.x(), length, others);
    call.x().set(index, large);
    const Call done = prober.calls.draw(prober.session, call);
    source = Source::of(done, index);
    return prober.calls.scaling(done, index / block, {});
  };
  const Scaling alone = scaling_beside(small);
  const Real target = prober.amax_of(trial) * std::abs(alone.tensor / alone.scale);
  if (target <= 4 * largest) return true;
  const Scaling among_equals = scaling_beside(large);
  if (among_equals.tensor == alone.tensor) return true;
  Finding finding = finding_at(
      prober, trial, trial.top, source, "wrong-amax",
      fmt::format("the tensor scale overlooks element {} of a call of {}", count_text(index), count_text(length)));
  finding.witness->word.reset(), finding.witness->seed.reset();
  finding.expected = fmt::format("a call whose largest input is {} has the tensor scale {}",
                                 input_text(prober.from(), large), real_text(among_equals.tensor));
  finding.observed = fmt::format("with it there alone, among inputs of {}, its block has {}, so its target {} clips",
                                 input_text(prober.from(), small), name_scaling(prober, alone), real_text(target));
  finding.fix = "take the largest magnitude of the whole call";
  verdicts.add(CheckId::batch, std::move(finding));
  verdicts.preferred.insert(CheckId::batch);
  return false;
}

/// Every index of the first few blocks, then both ends and another of each length.
void test_tensor_scale(const BlockProber& prober, std::span<const std::size_t> lengths, BlockVerdicts& verdicts) {
  for (const std::size_t length : lengths) {
    std::vector<std::size_t> indices{0, length - 1, prober.session.random.below(length)};
    for (std::size_t index = 1; length <= 4 * prober.calls.block && index < std::min<std::size_t>(length, 64); ++index)
      indices.push_back(index);
    for (const std::size_t index : indices) {
      if (!test_tensor_amax(prober, length, index, verdicts)) return;
    }
  }
}

}  // namespace

std::optional<Fault> first_of(BlockVerdicts& found) {
  for (auto& [id, status] : found.statuses) {
    if (!status.findings.empty()) return Fault{id, std::move(status.findings.front())};
  }
  return std::nullopt;
}

void blame_call(const BlockProber& prober, std::span<const BlockInputs> trials, std::size_t size, Fault fault,
                const Blame& blame, BlockVerdicts& verdicts) {
  // The call is to blame only if the same blocks are right in the usual calls, and in more draws.
  const std::uint64_t draws =
      std::min<std::uint64_t>(std::max<std::size_t>(4 * size, 1 << 16), prober.session.remaining() / 2);
  std::vector<BlockTally> usual(trials.begin(), trials.end());
  prober.draw(usual, draws / (trials.size() * prober.calls.block));
  auto& [id, finding] = fault;
  if (!first_fault(prober, usual)) {
    id = CheckId::batch;
    finding.cause = blame.cause;
    finding.message = fmt::format("in {}, {}", blame.call, finding.message);
    finding.fix = blame.fix;
    finding.accept = blame.accept;
    finding.extent.clear();
    verdicts.preferred.insert(id);
  }
  verdicts.add(id, std::move(finding));
}

bool test_arrays(const BlockProber& prober, BlockVerdicts& verdicts) {
  const Guard guard(prober.calls.signature);
  const Setting setting = prober.pin ? Setting{0, prober.pin->setting.scale} : Setting{};
  const std::size_t granule = prober.calls.scheme.granule();
  std::array<Code, 122> inputs{};
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inputs.at(i) = prober.calls.inputs.code(static_cast<Real>(i % 61 + 1) * (i < 61 ? 0.043L : -0.7L));
  Guard::Faults reported;
  for (const std::size_t count : {1, 2, 3, 4, 5, 7, 9, 17, 33, 64, 129, 257}) {
    if (count > 4 && count * granule > std::size_t{1} << 14) break;
    const auto prepare = [&] {
      Call call = prober.calls.prepare(count * granule, setting, 0, count == 64 ? 1 : 0);
      for (std::size_t i = 0; i < call.size; ++i) call.x().set(i, inputs.at(i % inputs.size()));
      prober.session.randomize(call);
      return call;
    };
    const auto run = [&](const Call& call) { Calls::pay(prober.session, call), prober.calls.run(call); };
    for (const auto& fault : guard.watch(prepare, run)) {
      if (!reported.insert(fault).second) continue;
      verdicts.add(CheckId::batch, guard.finding(fault.first, count * granule));
      verdicts.preferred.insert(CheckId::batch);
    }
  }
  return !Guard::has(reported, MemoryFault::unwritten);
}

void test_lengths(const BlockProber& prober, BlockVerdicts& verdicts) {
  const std::size_t granule = prober.calls.scheme.granule();
  const std::vector<std::vector<BlockInputs>> plans = plan_lengths(prober);
  std::vector<std::size_t> lengths = short_lengths(granule);
  for (const std::size_t length : lengths) {
    for (const std::vector<BlockInputs>& trials : plans) {
      if (!test_length(prober, trials, length, verdicts)) return;
    }
  }
  constexpr std::uint64_t longest = std::uint64_t{1} << 21;
  lengths.push_back((std::min(prober.session.scaled(longest), longest) / granule + 3) * granule);
  if (!test_length(prober, plans.front(), lengths.back(), verdicts)) return;
  if (prober.calls.scheme.has_tensor_scale && prober.calls.output == 0) test_tensor_scale(prober, lengths, verdicts);
}

void test_longest_call(const BlockProber& prober, BlockVerdicts& verdicts) {
  const std::size_t granule = prober.calls.scheme.granule();
  const std::uint64_t longest = settle_longest(prober.session) - prober.session.kernel.widening().spare;
  if (longest > Workspace::longest_call && longest < prober.session.remaining())
    test_length(prober, plan_lengths(prober).front(), longest / granule * granule, verdicts);
}

}  // namespace sraudit::quantiser
