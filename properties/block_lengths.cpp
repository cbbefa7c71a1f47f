// The survey's calls are all of middling length, and under the pin every scale is 1. So code that only a short call, a
// long one or a last partial vector reaches is run here, under scalings that differ.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/block_checks.hpp>
#include <sraudit/properties/block_plan.hpp>
#include <sraudit/properties/simd.hpp>
#include <sraudit/properties/wording.hpp>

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

/// The first check that some scale or result fails, with its finding.
std::optional<std::pair<CheckId, Finding>> first_fault(const Bench& bench, std::span<const Tally> tallies) {
  Dossier found;
  if (judge_scales(bench, tallies, found)) judge_elements(bench, tallies, found);
  for (auto& [id, status] : found.statuses) {
    if (!status.findings.empty()) return std::pair(id, std::move(status.findings.front()));
  }
  return std::nullopt;
}

/// Returns whether a call of that length, which repeats the blocks in turn, was right.
bool test_length(const Bench& bench, std::span<const Trial> trials, std::size_t length, Dossier& dossier) {
  const std::size_t blocks = (length + bench.calls.block - 1) / bench.calls.block;
  trials = trials.first(std::min(trials.size(), blocks));
  std::vector<Tally> tallies(trials.begin(), trials.end());
  bench.draw_call(tallies, length);
  auto fault = first_fault(bench, tallies);
  if (!fault) return true;

  // The length is to blame only if the same blocks are right in the usual calls, and in more draws.
  const std::uint64_t draws =
      std::min<std::uint64_t>(std::max<std::size_t>(4 * length, 1 << 16), bench.session.remaining() / 2);
  std::vector<Tally> usual(trials.begin(), trials.end());
  bench.draw(usual, std::max<std::size_t>(draws / (trials.size() * bench.calls.block), 1));
  auto& [id, finding] = *fault;
  if (!first_fault(bench, usual)) {
    id = CheckId::batch;
    finding.message =
        fmt::format("in a call of {} element{}, {}", count_text(length), length == 1 ? "" : "s", finding.message);
    finding.fix =
        "the same inputs are right in calls of other lengths: check the code for the end of a call, for "
        "short calls and for far indices";
    finding.extent.clear();
    dossier.preferred.insert(id);
  }
  dossier.add(id, std::move(finding));
  return false;
}

/// Returns whether the tensor scale leaves room for one input that is far larger than the rest of its call.
bool test_tensor_amax(const Bench& bench, std::size_t length, std::size_t index, Dossier& dossier) {
  const std::size_t block = bench.calls.block;
  const Real largest = largest_of(bench.to());
  Trial trial{std::vector<Code>(block, code_toward_zero(bench.from(), largest / 64)), index % block};
  const Code small = trial.x.front();
  const Code large = trial.x[trial.top] = code_toward_zero(bench.from(), index % 2 == 0 ? largest : -largest);
  Source source;
  const auto scaling_beside = [&](Code others) {
    const Call call = bench.calls.prepare(length, {});
    simd::fill(call.x(), length, others);
    call.x().set(index, large);
    const Call done = bench.calls.draw(bench.session, call);
    source = Source::of(done, index);
    return bench.calls.scaling(done, index / block, {});
  };
  const Scaling alone = scaling_beside(small);
  const Real target = bench.amax_of(trial) * std::abs(alone.tensor / alone.scale);
  if (target <= 4 * largest) return true;
  const Scaling among_equals = scaling_beside(large);
  if (among_equals.tensor == alone.tensor) return true;
  Finding finding = finding_at(
      bench, trial, trial.top, source,
      fmt::format("the tensor scale overlooks element {} of a call of {}", count_text(index), count_text(length)));
  finding.witness->word.reset(), finding.witness->seed.reset();
  finding.expected = fmt::format("a call whose largest input is {} has the tensor scale {}",
                                 input_text(bench.from(), large), real_text(among_equals.tensor));
  finding.observed = fmt::format("with it there alone, among inputs of {}, its block has {}, so its target {} clips",
                                 input_text(bench.from(), small), name_scaling(bench, alone), real_text(target));
  finding.fix = "take the largest magnitude of the whole call";
  dossier.add(CheckId::batch, std::move(finding));
  dossier.preferred.insert(CheckId::batch);
  return false;
}

/// Every index of the first few blocks, then both ends and another of each length.
void test_tensor_scale(const Bench& bench, std::span<const std::size_t> lengths, Dossier& dossier) {
  for (const std::size_t length : lengths) {
    std::vector<std::size_t> indices{0, length - 1, bench.session.random.below(length)};
    for (std::size_t index = 1; length <= 4 * bench.calls.block && index < std::min<std::size_t>(length, 64); ++index)
      indices.push_back(index);
    for (const std::size_t index : indices) {
      if (!test_tensor_amax(bench, length, index, dossier)) return;
    }
  }
}

}  // namespace

void test_lengths(const Bench& bench, Dossier& dossier) {
  const std::size_t granule = bench.calls.scheme.granule();
  const std::vector<std::vector<Trial>> plans = plan_lengths(bench);
  std::vector<std::size_t> lengths = short_lengths(granule);
  for (const std::size_t length : lengths) {
    for (const std::vector<Trial>& trials : plans) {
      if (!test_length(bench, trials, length, dossier)) return;
    }
  }
  constexpr std::uint64_t longest = std::uint64_t{1} << 21;
  lengths.push_back((std::min(bench.session.scaled(longest), longest) / granule + 3) * granule);
  if (!test_length(bench, plans.front(), lengths.back(), dossier)) return;
  if (bench.calls.scheme.has_tensor_scale && bench.calls.output == 0) test_tensor_scale(bench, lengths, dossier);
}

}  // namespace sraudit::quantiser
